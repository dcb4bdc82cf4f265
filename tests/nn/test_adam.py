import torch

from dred.nn.adam import Adam


def test_it_steps_as_torchs_does_and_goes_on_from_its_state():
    rng = torch.Generator().manual_seed(0)
    theirs = [torch.randn(shape, generator=rng) for shape in ((5, 3), (7,))]
    ours = [parameter.clone() for parameter in theirs]
    reference, adam = torch.optim.Adam(theirs, 0.01, eps=1e-5, fused=True), Adam(ours, 1e-5)
    for step in range(9):
        for parameter in theirs:
            parameter.grad = torch.randn(parameter.shape, generator=rng)
        reference.step()
        adam.step([parameter.grad for parameter in theirs], 0.01)
        assert all(map(torch.equal, ours, theirs))
        if step in (2, 5):
            state = (reference if step == 2 else adam).state_dict()
            adam = Adam(ours, 1e-5)
            adam.load_state_dict(state)
