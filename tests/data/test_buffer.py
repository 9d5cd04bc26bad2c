import torch
from scipy import stats
from small_parts import filled_buffer, linear_system

from mbrl.data import Holdout, ReplayBuffer, Transitions
from mbrl.data.holdout import draw_training_slots


def test_packing_loses_nothing():
    data = linear_system(5, offset=1e9)
    for given, unpacked in zip(data, Transitions.unpack(data.pack(), 2), strict=True):
        assert torch.equal(given.double(), unpacked)


def test_a_full_buffer_keeps_the_newest_rows_and_restores_them():
    data = linear_system(25)
    buffer = ReplayBuffer(2, 1, 10)
    buffer.load_state_dict(filled_buffer(data, capacity=10).state_dict())
    assert torch.equal(buffer.since(0), data.pack()[15:])
    assert torch.equal(buffer.since(22), data.pack()[22:])
    assert set(buffer.sample(500)[:, 0].tolist()) == set(data.state[15:, 0].tolist())


def test_held_out_slots_stay_held_out_and_few():
    holdout = Holdout()
    early = holdout.extend(5000)
    late = holdout.extend(1_000_000)
    assert torch.equal(late[late < 5000], early)
    assert 900 < len(early) < 1100 and len(late) < 7000 and late[-1] > 990_000


def test_training_draws_are_uniform_over_the_other_slots():
    held_out = torch.tensor([0, 3, 4, 9])
    counts = draw_training_slots(10, held_out, 6000).bincount(minlength=10)
    assert counts.nonzero().flatten().tolist() == [1, 2, 5, 6, 7, 8]
    assert stats.chisquare(counts[counts > 0]).pvalue > 0.01
