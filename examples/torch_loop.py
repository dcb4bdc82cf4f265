"""A plain PyTorch loop that asks a curriculum for levels and reports back: REINFORCE on CartPole.

python examples/torch_loop.py [STEPS]
"""

import sys

import torch

import dred

if __name__ == "__main__":
    steps = int(sys.argv[1]) if sys.argv[1:] else 300_000
    domain = dred.GymDomain("CartPole-v1", {"length": (0.1, 2.0), "force_mag": (2.0, 20.0)})
    curriculum = dred.Curriculum(domain, "robust_plr", steps=steps, score="learning_progress")
    torch.manual_seed(0)
    policy = torch.nn.Sequential(torch.nn.Linear(4, 32), torch.nn.Tanh(), torch.nn.Linear(32, 2))
    optimiser, env = torch.optim.Adam(policy.parameters(), 0.02), domain.make()
    env.reset(seed=0)

    def act(observations: torch.Tensor) -> torch.Tensor:
        logits = policy(observations)
        return (logits - torch.empty_like(logits).exponential_().log()).argmax(-1)

    def held_out_return() -> float:
        scores = dred.evaluate(lambda rows: act(torch.from_numpy(rows)), domain=domain)
        return scores["return"].mean()

    before = held_out_return()
    while curriculum.steps < steps:
        levels, batch = curriculum.sample(8), []
        for row in range(len(levels)):
            seen, actions, ended = (
                [env.reset(options={"level": levels[row]})[0].tolist()],
                [],
                False,
            )
            while not ended:
                with torch.no_grad():
                    actions.append(int(act(torch.tensor(seen[-1]))))
                observation, _, terminated, truncated, _ = env.step(actions[-1])
                seen.append(observation.tolist())
                ended = terminated or truncated
            curriculum.report(levels.ids[row], returns=len(actions), lengths=len(actions))
            if levels.info["learn"][row]:  # the others are only being scored
                to_go = 1 - 0.98 ** torch.arange(len(actions), 0, -1)
                batch.append((torch.tensor(seen[:-1]), torch.tensor(actions), to_go))
        seen, actions, to_go = map(torch.cat, zip(*batch, strict=True))
        surprise = torch.nn.functional.cross_entropy(policy(seen), actions, reduction="none")
        optimiser.zero_grad()
        (surprise * (to_go - to_go.mean())).mean().backward()
        optimiser.step()
    after = held_out_return()
    print(f"Return on random levels: {before:.0f} before, {after:.0f} after")
