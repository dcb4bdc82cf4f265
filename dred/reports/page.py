"""Writing a report: one self-contained page, and its tables and figures as files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import jinja2
from annotated_types import Ge, Le
from matplotlib import rc_context

from dred.reports import tables
from dred.reports.figures import all_figures
from dred.reports.maps import weak_maps
from dred.reports.opening import opening
from dred.reports.plotting import to_image
from dred.reports.results import Results
from dred.reports.worst import regions_table, searched, worst_tenths
from dred.support.files import atomic, read_text, refuse_foreign, write_text
from dred.support.folders import publishing
from dred.support.pictures import png_text
from dred.support.tables import csv_text

SIGNATURE = '<meta name="generator" content="dred report">'


@dataclass(frozen=True)
class ReportOptions:
    """`conf/report.yaml` explains each."""

    out: Path
    figure_width: Annotated[float, Ge(2), Le(20)]
    datasets: list[str] | None
    measures: bool


def _is_report(folder: Path) -> bool:
    return (folder / "index.html").is_file() and SIGNATURE in read_text(folder / "index.html")


def refuse_foreign_page(out: Path) -> None:
    refuse_foreign(out, ["index.html"], ["index.html"] * _is_report(out))


def publish(options: ReportOptions, results: Results) -> None:
    with publishing(options.out, _is_report) as new:
        write_report(new, results, options.figure_width)


def _files(out: Path) -> dict[str, dict[str, list[Path]]]:
    """By folder and by name, each file's path from the page."""
    found: dict[str, dict[str, list[Path]]] = {}
    for path in (*sorted(out.glob("tables/*")), *sorted(out.glob("figures/*"))):
        own = found.setdefault(path.parent.name, {}).setdefault(path.stem, [])
        own.append(path.relative_to(out))
    return found


def write_report(out: Path, results: Results, figure_width: float) -> None:
    aggregates, comparisons = tables.aggregates(results), tables.comparisons(results)
    measures, structures = tables.final_measures(results), tables.per_structure(results)
    regrets, outcomes = tables.regrets(results), tables.outcomes(results)
    tenths, (searches, left_out) = worst_tenths(results), searched(results)
    numbers = {
        "outcomes": outcomes,
        "aggregates": aggregates,
        "comparisons": comparisons,
        "measures": measures,
        "structures": structures,
        "scores_by_run": results.scores,
        "measures_by_run": results.measures,
        "history_by_run": results.history,
        "learning_by_run": results.learning,
        "regret": regrets,
        "worst_tenth": tenths,
        "weaknesses": regions_table(searches),
    }
    for name, table in numbers.items():
        if len(table):
            write_text(out / "tables" / f"{name}.csv", csv_text(table))

    rate = "solved" if structures["solved"].notna().any() else "return"
    texts = {
        f"{statistic}_{outcome}": tables.spread(rows, ["method", "seeds"], "dataset")
        for (statistic, outcome), rows in aggregates.groupby(["statistic", "outcome"], sort=False)
    }
    texts["measures"] = tables.spread(measures, ["method"], "measure")
    texts["structures"] = tables.spread(structures, ["dataset", "structure"], "method", rate)
    texts["regret"] = tables.spread(regrets, ["method"], "dataset")
    texts["worst_tenth"] = tables.spread(tenths, ["method"], "dataset")
    texts["outcomes"] = tables.spread(outcomes, ["dataset", "method"], "outcome", "share")
    compared = "return" if results.scores["return"].notna().all() else "solved"
    improvements = comparisons[
        (comparisons["statistic"] == "improvement") & (comparisons["outcome"] == compared)
    ]
    texts["improvement"] = tables.spread(improvements, ["method", "other"], "dataset")
    texts = {name: table for name, table in texts.items() if len(table)}
    for name, table in texts.items():
        write_text(out / "tables" / f"{name}.md", tables.markdown(table))
        write_text(out / "tables" / f"{name}.tex", tables.latex(table))

    weak = [search for search in searches if search.regions]
    mapped, pictures = [search for search in weak if search.suite == weak[0].suite], {}
    figures = all_figures(results, aggregates, figure_width) | weak_maps(mapped, figure_width)
    for name, figure in figures.items():
        pictures[name] = png_text(to_image(figure, dpi=220))
        figure.set_layout_engine(None)  # laying it out again would be most of the cost
        # Publishers refuse Matplotlib's usual Type 3 fonts.
        with atomic(out / "figures" / f"{name}.pdf") as scratch, rc_context({"pdf.fonttype": 42}):
            figure.savefig(scratch, format="pdf", metadata={"CreationDate": None})

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    page = templates.get_template("report.html").render(
        results=results,
        opening=opening(results, aggregates, comparisons),
        tenths=tenths,
        searches=searches,
        left_out=left_out,
        mapped=mapped,
        files=_files(out),
        figure_width=figure_width,
        form_of=tables.form_of,
        rate=rate,
        runs=results.history.groupby("method", sort=False)["xpid"].unique().to_dict(),
        compared=compared,
        tables=texts,
        figures=pictures,
        drawn={name.partition("-")[0] for name in pictures},
        measures=set(measures["measure"]),
        pairs={
            suite: tables.spread(rows, ["method"], "other")
            for suite, rows in improvements.groupby("dataset", sort=False)
            if rows["value"].notna().any()
        },
        structures={
            suite: tables.spread(rows, ["structure"], "method", rate)
            for suite, rows in structures.groupby("dataset", sort=False)
            if rows["structure"].nunique() > 1
        },
        outcomes={
            suite: tables.spread(rows, ["method"], "outcome", "share")
            for suite, rows in outcomes.groupby("dataset", sort=False)
            if outcomes["outcome"].nunique() > 1
        },
    )
    write_text(out / "index.html", page)
