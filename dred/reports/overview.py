"""One figure of what a curriculum trains on, and of whether that is moving."""

from collections.abc import Callable
from functools import partial
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import LogLocator, MaxNLocator

from dred.core.levels import Levels
from dred.reports.maps import Side, draw_map, gridded, most_telling
from dred.reports.plotting import Picture, colour, count_axis, plain
from dred.reports.watching import Snapshot, Watched, readable, shortened
from dred.spaces.kinds import Log
from dred.spaces.parameters import Parameters
from dred.support.errors import DredError
from dred.support.types import Array

_WIDTH, _ACROSS, _ROW, _POINTS = 10.0, 3, 2.2, 32
_MAPS, _PREDICTED = 3.4, 4096
_GREY, _RANGE = "#57606a", "#e6e8eb"
# Paul Tol's light colours, on which black text can be read.
_FILLS = ("#77AADD", "#EE8866", "#EEDD88", "#44BB99", "#FFAABB", "#99DDFF", "#BBCC33", "#DDDDDD")
_SHARES = {"solved_rate": "solved", "wasted_share": "wasted", "generated_share": "generated"}

Predict = Callable[[Levels], pd.DataFrame]
Panel = tuple[str, Callable[[Axes], None]]


@rc_context({"text.usetex": False, "text.parse_math": True})  # as `plain` takes them to be
def overview(watched: Watched, method: str, predict: Predict) -> Figure:
    if watched.is_empty:
        raise DredError("there is nothing to plot yet: sample some levels, and report on them")
    history, moments = pd.DataFrame(watched.record.columns(_POINTS)), watched.moments()
    ends = history[watched.clock].to_numpy()
    starts = np.append(watched.record.first_step if watched.clock == "steps" else 0, ends[:-1])
    history = history.set_axis((starts + ends) / 2)  # a row is a mean over its stretch
    if not watched.knows_waste:
        history["wasted_share"] = np.nan
    if not len(watched.data.levels):  # then all are generated, which says nothing
        history["generated_share"] = np.nan
    parts = {
        _heading(watched): _feature_panels(watched, history),
        "How it is going": _progress_panels(history),
    }
    parts = {heading: panels for heading, panels in parts.items() if panels}
    heights = [0.3 + _ROW * -(-len(panels) // _ACROSS) for panels in parts.values()]
    heights = [_height(moments), *heights] if moments else heights
    if forecast := _forecast(watched, predict):
        heights.append(_MAPS)
    figure = Picture((_WIDTH, 0.3 + sum(heights)), layout="constrained")
    figure.suptitle(plain(f"What {method} trains on"), x=0.005, ha="left", weight="bold")
    blocks = list(figure.subfigures(len(heights), squeeze=False, height_ratios=heights).ravel())
    if moments:
        _draw_moments(blocks.pop(0), moments)
    if forecast:
        _draw_forecast(blocks.pop(), watched, *forecast)
    for block, (heading, panels) in zip(blocks, parts.items(), strict=True):
        block.suptitle(heading, x=0.005, ha="left", fontsize=9, color=_GREY)
        across = 2 if len(panels) == 4 else min(_ACROSS, len(panels))
        for place, (title, draw) in enumerate(panels, 1):
            ax = block.add_subplot(-(-len(panels) // across), across, place)
            ax.set_title(_label(title, 36), fontsize=10, loc="left")
            ax.spines[["top", "right"]].set_visible(False)
            ax.tick_params(which="both", labelsize=8)
            ax.set_xlabel(watched.clock, fontsize=8)
            ax.set_xlim(starts[0], ends[-1])
            count_axis(ax.xaxis, ends[-1], 6)
            draw(ax)
    return figure


def _label(text: str, most: int) -> str:
    return plain(shortened(text, most).replace("\n", " "))


def _heading(watched: Watched) -> str:
    shown, count = watched.shown, len(watched.features)
    words = [f"{len(shown)} of {count} features, by how far they moved."] * (len(shown) < count)
    if any(watched.features[name].dtype != object for name in shown):
        words.append("Dots: levels drawn. Line: their mean.")
        words.append(f"Grey and dashed: the range and mean of {watched.reference_name}.")
    return " ".join(words) or "The levels drawn"


def _feature_panels(watched: Watched, history: pd.DataFrame) -> list[Panel]:
    if (positions := watched.positions) is not None:
        return [("position in the list", partial(_dots, watched, positions))]
    ways = {n: _shares if watched.features[n].dtype == object else _values for n in watched.shown}
    panels: list[Panel] = [
        (readable(name), partial(draw, watched, history, name)) for name, draw in ways.items()
    ]
    if oddness := watched.oddness():
        name, drawn, usual = oddness
        times = pd.Series(watched.drawn.info[watched.clock])
        stretches = times.searchsorted(times) * _POINTS // max(len(times), 16 * _POINTS)
        means = pd.Series(drawn).groupby(stretches).mean().set_axis(times.groupby(stretches).mean())
        panels.insert(0, (name, partial(_beside, watched, drawn, usual, means)))
    return panels


def _dots(watched: Watched, values: Array, ax: Axes) -> None:
    if not (values[np.isfinite(values)] % 1).any():
        ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    times = watched.drawn.info[watched.clock]
    ax.scatter(times, values, 6, colour(0), alpha=0.25, linewidths=0, zorder=2)


def _values(watched: Watched, history: pd.DataFrame, name: str, ax: Axes) -> None:
    usual, means = watched.reference.get(name, np.zeros(0)), history[watched.record.heading(name)]
    _beside(watched, watched.features[name], usual, means.dropna(), ax)
    layout = watched.space.layout if isinstance(watched.space, Parameters) else []
    if {type(axis.kind) for axis in layout if axis.name == name} == {Log}:
        ax.set_yscale("log")
        low, high = ax.get_ylim()
        ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,)))
        ax.yaxis.set_major_formatter("{x:g}")
        ax.yaxis.set_minor_formatter("")


def _beside(watched: Watched, drawn: Array, usual: Array, means: pd.Series, ax: Axes) -> None:
    if len(usual := usual[np.isfinite(usual)]):
        ax.axhspan(usual.min(), usual.max(), color=_RANGE, linewidth=0)
        ax.axhline(usual.mean(), color=_GREY, linestyle="--", linewidth=1)
    ax.use_sticky_edges = False
    _dots(watched, drawn, ax)
    ax.plot(means, color=colour(7), linewidth=1.8)


def _shares(watched: Watched, history: pd.DataFrame, name: str, ax: Axes) -> None:
    """Stacked, beside a bar of the reference's. Each is named where it is widest."""
    names, record = watched.categories(name), watched.record
    columns = [record.heading(record.categories[name][text]) for text in names]
    table = history.reindex(columns=columns).dropna(how="all").fillna(0)
    shares = np.vstack([table.T, (1 - table.sum(axis=1)).clip(0)])
    (left, right), times = ax.get_xlim(), table.index.to_numpy()
    fills = [*_FILLS[: len(names)], _FILLS[-1]]
    ax.stackplot([left, *times, right], np.pad(shares, ((0, 0), (1, 1)), "edge"), colors=fills)
    places = np.linspace(left, right, 11)[2:-2]
    widths = np.array([np.interp(places, times, row) for row in shares])
    rest = "others" if len(record.categories[name]) > len(names) else "none"
    for text, row, top in zip([*names, rest], widths, widths.cumsum(0), strict=True):
        if row[best := row.argmax()] >= 0.06:
            middle = places[best], top[best] - row[best] / 2
            ax.text(*middle, _label(text, 18), ha="center", va="center", fontsize=8)
    ax.set_ylim(0, 1)
    if (usual := watched.reference.get(name)) is not None:
        sizes = np.array([np.mean(usual == text) for text in names])
        sizes = np.append(sizes, 1 - sizes.sum())
        bar = ax.inset_axes((1.03, 0, 0.06, 1), xticks=[], yticks=[], ylim=(0, 1), frame_on=False)
        bar.bar(0, sizes, bottom=sizes.cumsum() - sizes, color=fills)
        bar.set_ylabel(watched.reference_name, fontsize=8, color=_GREY, labelpad=1)
        bar.yaxis.set_label_position("right")


def _progress_panels(history: pd.DataFrame) -> list[Panel]:
    def line(name: str, ax: Axes) -> None:
        ax.plot(history[name].dropna(), color=colour(7), marker="." if len(history) < 8 else None)
        if name == "levels_in_play":
            ax.set_ylim(0, 1.05 * history[name].max())
            ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))

    def shares(ax: Axes) -> None:
        for name in known:
            style = {"color": colour([2, 1, 3][list(_SHARES).index(name)]), "label": _SHARES[name]}
            ax.plot(history[name].dropna(), marker="." if len(history) < 8 else None, **style)
        ax.set(ylim=(-0.03, 1.2), yticks=[0, 0.5, 1])
        spacing = {"handlelength": 1, "columnspacing": 1, "borderpad": 0, "borderaxespad": 0.2}
        ax.legend(loc="upper center", ncols=3, fontsize=8, frameon=False, **spacing)

    known = [name for name in _SHARES if history[name].notna().any()]
    known = [name for name in known if name != "generated_share" or history[name].any()]
    panels: list[Panel] = [("share of episodes", shares)] if known else []
    returns = history["mean_return"]
    if returns.notna().any() and not returns.equals(history["solved_rate"]):
        panels.append(("mean return", partial(line, "mean_return")))
    return [*panels, ("distinct levels in the last 1,000", partial(line, "levels_in_play"))]


def _parameters(space: Parameters, levels: Levels) -> pd.DataFrame:
    return pd.DataFrame(space.features(levels)).replace("", None)


def _forecast(watched: Watched, predict: Predict) -> tuple[list[Side], Array] | None:
    """The two parameters that matter most, and the mean predicted return of random levels there.

    There is none for other spaces, nor while the same is expected of every level.
    """
    if not isinstance(space := watched.space, Parameters):
        return None
    levels = space.random_levels(_PREDICTED, np.random.default_rng(0))
    try:
        returns, table = predict(levels)["return"].to_numpy(), _parameters(space, levels)
    except DredError:  # a state of an earlier release holds no episodes to predict from
        return None
    returns, table = returns[~np.isnan(returns)], table[~np.isnan(returns)]
    if len(set(returns)) < 2:
        return None
    sides = most_telling(table.loc[:, table.nunique() > 1], returns, [])
    return sides, gridded(sides, table, returns)


def _draw_forecast(block: SubFigure, watched: Watched, sides: list[Side], returns: Array) -> None:
    heading = "Now, over the parameters that matter most. A prediction is the mean over the others."
    block.suptitle(heading, x=0.005, ha="left", fontsize=9, color=_GREY)
    latest = watched.drawn[len(watched.drawn) * 2 // 3 :]
    counts = gridded(sides, _parameters(watched.space, latest))
    shares = np.where(np.isnan(returns) & (counts == 0), np.nan, 100 * counts / counts.sum())
    left, right = block.subplots(1, 2)
    left.set_title("predicted return", fontsize=10, loc="left")
    draw_map(left, sides, returns, 8)
    right.set_title("% of the last third of the draws", fontsize=10, loc="left")
    draw_map(right, sides, shares, 8, cmap="Blues", vmin=0)


def _wrapped(text: str) -> str:
    return fill(shortened(" ".join(text.split()), 150), 48, max_lines=4, placeholder="…")


def _height(moments: list[Snapshot]) -> float:
    lines = [_wrapped(text).count("\n") + 1 for moment in moments for text in moment.texts]
    return 0.75 + 0.42 * max(lines) if lines else 1.45


def _draw_moments(block: SubFigure, moments: list[Snapshot]) -> None:
    block.suptitle("Some of the levels drawn", x=0.005, ha="left", fontsize=9, color=_GREY)
    for place, moment in enumerate(moments, 1):
        ax = block.add_subplot(1, len(moments), place)
        ax.set_title(moment.title, fontsize=10, loc="left")
        ax.set_axis_off()
        for number, picture in enumerate(moment.pictures):
            width = 1 / len(moment.pictures)
            cell = ax.inset_axes((number * width, 0, 0.94 * width, 1), anchor="NW")
            cell.imshow(picture)
            cell.set_axis_off()
        for number, text in enumerate(moment.texts):
            top, lines = 0.98 - number / len(moment.texts), _wrapped(text)
            ax.text(
                0, top, plain(lines), va="top", fontsize=7.5, family="monospace", in_layout=False
            )
