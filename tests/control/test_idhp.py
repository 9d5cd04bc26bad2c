import numpy as np
import pytest
import pywt

from mbrl.control.idhp import IDHP, dhp_targets
from mbrl.control.pitch import Pitch, idhp_experiments, short_period
from mbrl.control.rates import MorletBank, ScheduledRate, WaveletRate
from mbrl.control.rls import IncrementalModel
from mbrl.errors import DivergedError, InputError

DT = 0.02
TIMES = np.arange(500) * DT


def test_one_least_squares_step():
    model = IncrementalModel(1, 1, forgetting=0.9, initial_covariance=10)
    model.update(np.array([1.0, 2.0]), np.array([1.9]))
    np.testing.assert_allclose(model.jacobian, [[1.176817, 0.353635]], atol=1e-6)
    expected = [[8.928182, -4.365859], [-4.365859, 2.379393]]
    np.testing.assert_allclose(model.covariance, expected, atol=1e-6)


def test_unexcited_directions_do_not_wind_up():
    model = IncrementalModel(1, 1)
    for _ in range(5000):
        model.update(np.array([1.0, 0.0]), np.array([0.5]))
    assert model.covariance.trace() == pytest.approx(200)


def test_the_plant():
    expected = [
        [0.897215, 0.017595, -0.007386, -0.001161],
        [-1.801658, 0.881927, -0.557226, -0.121821],
        [0, 0, 0.670320, 0.329680],
    ]
    np.testing.assert_allclose(short_period(), expected, atol=1e-6)


def test_model_recovers_the_plant_from_applied_actions_across_episodes():
    plant, rng = short_period(), np.random.default_rng(0)
    controller = IDHP(3, 1, [1], DT, 15, forgetting=1, initial_covariance=1e8)
    for _ in range(2):
        controller.reset()
        state, applied = rng.normal(size=3), None
        for _ in range(150):
            controller.step(state, 0, applied=applied)
            applied = rng.normal(size=1)
            state = plant @ np.concatenate([state, applied])
    np.testing.assert_allclose(controller.model.jacobian, plant, atol=1e-5)


def test_targets():
    jacobian, policy_slope = np.array([[1, 0.1, 0], [0, 0.9, 0.5]]), np.array([[-0.2, -0.4]])
    actor, critic = dhp_targets(jacobian, policy_slope, np.array([0, 0.6]), 0.8 * np.array([1, 2]))
    np.testing.assert_allclose([*actor, *critic], [1.1, 0.58, 1.62])


def test_tracks_two_outputs_with_two_actions_in_a_users_loop():
    a, b = np.array([[0.8, 0.1], [0, 0.7]]), np.array([[0.3, 0.05], [0, -0.4]])
    controller, state = IDHP(2, 2, [1, 0], DT, [10, 12]), np.zeros(2)
    rng, errors, action = np.random.default_rng(0), [], np.zeros(2)
    for step in range(2000):
        reference = np.array([3 * np.sin(0.02 * step), 2 * np.cos(0.013 * step)])
        errors.append(state[::-1] - reference)
        action = controller.step(state, reference, rng.normal(size=2) * (step < 300), action)
        state = a @ state + b @ action
    assert np.sqrt(np.mean(np.square(errors[-500:]))) < 0.1


def test_a_batch_is_its_runs_one_by_one():
    rate = WaveletRate(training_time=0.5)
    batch, alone = (IDHP(3, 1, [1], DT, 15, actor_rate=rate, runs=runs) for runs in (3, None))
    for name in ("actor", "critic", "target_critic"):
        getattr(alone, name)[:] = getattr(batch, name)[2]
    for states in np.random.default_rng(0).normal(size=(120, 3, 3)):
        np.testing.assert_allclose(batch.step(states, 1)[2], alone.step(states[2], 1), atol=1e-9)


def test_a_bad_reading_is_refused_and_spoils_nothing():
    spoiled, clean = (IDHP(3, 1, [1], DT, 15) for _ in range(2))
    for state in np.random.default_rng(0).normal(size=(5, 3)):
        for bad, message in (([0, np.nan, 0], "NaN"), ([0, 1], "shape"), (1.0, "shape")):
            with pytest.raises(InputError, match=message):
                spoiled.step(bad, 1)
        assert spoiled.step(state, 1) == clean.step(state, 1)
    clean.actor[:] = np.nan
    with pytest.raises(DivergedError):
        clean.step(state, 1)
    with pytest.raises(InputError, match="tracked"):
        IDHP(3, 1, [3], DT, 15)
    with pytest.raises(InputError, match="learning rates"):
        IDHP(3, 1, [1], DT, 15, actor_rate=-0.1)


@pytest.mark.parametrize("frequency", [2, 4, 7])
def test_causal_coefficients_are_those_of_pywavelets_delayed(frequency):
    # Finely sampled: PyWavelets integrates over each sample, which damps the highest frequencies.
    dt = 0.002
    times = np.arange(4000) * dt
    signal = (1 + 0.5 * np.sin(times)) * np.sin(2 * np.pi * (2 * times + 0.4 * times**2))
    bank, ours = MorletBank(dt, [frequency]), []
    for sample in signal:
        bank.update(sample)
        ours.append(abs(bank.coefficients[0]))
    scale = pywt.frequency2scale("cmor1.0-1.0", frequency * dt)
    theirs = 2 * np.abs(pywt.cwt(signal, [scale], "cmor1.0-1.0", precision=16)[0][0]) / scale**0.5
    delay = int(np.ceil(2.5 / (frequency * dt)))
    np.testing.assert_allclose(ours[delay:], theirs[:-delay], atol=0.01)
    assert max(ours) > 0.4


def test_index_reads_an_oscillation_and_ignores_the_reference():
    bank = MorletBank(DT, shape=(3,))
    signals = np.stack([np.sin(8 * np.pi * TIMES), TIMES**0, 5 * np.sin(0.4 * np.pi * TIMES)], 1)
    indices = np.array([bank.update(sample) for sample in signals])
    assert indices[-1, 0] == pytest.approx(1, abs=1e-3) and bank.dominant_frequency[0] == 4
    assert TIMES[np.argmax(indices[:, 0] > 0.2)] == pytest.approx(0.6, abs=0.05)
    assert indices[-1, 1] < 4e-4 and indices[300:, 2].max() < 0.004
    with pytest.raises(InputError, match="half the sampling rate"):
        MorletBank(0.1)


def rates_for(rule, amplitudes):
    rate = rule.start(DT, (1,))
    return np.array([rate(np.array([e])) for e in amplitudes * np.sin(8 * np.pi * TIMES)], float)


def test_rate_rules():
    assert rates_for(ScheduledRate(2, 0.1, 1), 1).tolist() == [2] * 50 + [0.1] * 450
    raised, cut, secant = (
        WaveletRate(2, 0.1, 1, rule, lowest=0.01) for rule in ("raise", "cut", "secant")
    )
    assert rates_for(raised, 1)[[49, 50, 74, 75, -1]].tolist() == [2, 0.2, 0.2, 0.4, 2]
    assert rates_for(cut, 1)[[50, 75, -1]].tolist() == [0.05, 0.025, 0.01]
    assert rates_for(raised, 0)[50] == pytest.approx(0.1 / 1.1)
    assert rates_for(cut, 0)[50] == pytest.approx(0.11)
    assert rates_for(secant, 0)[-1] == rates_for(raised, 0.1)[-1] == 0.1
    # A growing oscillation turns it round at every check.
    assert rates_for(secant, 1 + TIMES)[[50, 75, 100]].tolist() == [0.05, 0.1, 0.05]


def test_default_settings_pass_both_experiments():
    summary = idhp_experiments(Pitch(), seed=0).summary()
    assert summary["starts/passed"] >= 99 and summary["jump/passed"] >= 99
    assert 0.11 < summary["jump/median_rms"] < 0.14


def test_the_wavelet_rule_rescues_jumps_that_a_fixed_schedule_fails():
    fixed, adaptive = (
        idhp_experiments(Pitch(runs=20), actor_rate=rate).summary()["jump/passed_paper_limit"]
        for rate in (ScheduledRate(), WaveletRate())
    )
    assert fixed < adaptive == 20


def test_idle_and_diverged_runs_fail():
    short = Pitch(runs=2, duration=25, jump_time=0)
    idle = idhp_experiments(short, actor_rate=0).summary()
    assert idle["starts/median_rms"] == pytest.approx(5 / 2**0.5, rel=0.02)
    assert idle["starts/passed"] == 0
    assert np.isinf(idhp_experiments(short, critic_rate=1e6).rms_errors).all()
