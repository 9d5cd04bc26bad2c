import numpy as np
import pytest
from scipy.linalg import solve_discrete_are

from mbrl.control.lq import lq_exact, lq_iteration, lq_q_learning
from mbrl.envs.lq_problem import SampledLQ, StochasticLQ
from mbrl.errors import InputError

REFERENCE = {
    "lq2": {
        "K2": [[4.97450394, 1.99050650], [1.99050650, 0.99588831]],
        "gain": [[0.00359984, 1.00132895]],
        "covariance": [[0.50054259]],
        "K0": -57.29072417,
    },
    "lq3": {
        "K2": [
            [5.98465842, -0.17014576, -0.36029265],
            [-0.17014576, 2.37684231, 0.98083789],
            [-0.36029265, 0.98083789, 2.00969010],
        ],
        "gain": [[0.70924827, -0.12047043, 0.01368544]],
        "covariance": [[0.0767593]],
        "K0": 36.46017993,
    },
}


def random_problem(n, m, noise=0.0, **options):
    rng = np.random.default_rng(n + 10 * m)
    root = rng.normal(size=(n + m, n + m))
    return StochasticLQ(
        rng.normal(size=(n, n + m)) / n**0.5,
        root @ root.T / (n + m) + 0.1 * np.eye(n + m),
        noise * rng.normal(size=(2, n, n + m)) / n**0.5,
        noise * rng.normal(size=(1, n + m, n + m)),
        **options,
    )


@pytest.mark.parametrize("name", REFERENCE)
def test_exact_matches_the_reference(name):
    summary = lq_exact(StochasticLQ.example(name)).summary()
    for key, expected in REFERENCE[name].items():
        np.testing.assert_allclose(summary[key], expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize(
    ("n", "m", "discount"), [(1, 1, 0.9), (4, 2, 1), (2, 3, 0.5), (30, 8, 0.99)]
)
def test_exact_matches_scipy_without_noise(n, m, discount):
    problem = random_problem(n, m, discount=discount, temperature=0)
    (a, b), cost = np.split(discount**0.5 * problem.dynamics_terms[0], [n], 1), problem.moments.cost
    p = solve_discrete_are(a, b, cost[:n, :n], cost[n:, n:], s=cost[:n, n:])
    gain = -np.linalg.solve(cost[n:, n:] + b.T @ p @ b, b.T @ p @ a + cost[n:, :n])
    solution = lq_exact(problem)
    np.testing.assert_allclose(solution.K2, p, rtol=0, atol=1e-8)
    np.testing.assert_allclose(solution.gain, gain, rtol=0, atol=1e-8)
    assert solution.K0 == 0 and not solution.covariance.any()


@pytest.mark.parametrize(
    "problem",
    [
        StochasticLQ.example("lq2"),
        StochasticLQ.example("lq3"),
        random_problem(3, 2, noise=0.15, discount=0.9, temperature=0.3),
    ],
)
def test_value_matches_monte_carlo_of_its_own_policy(problem):
    solution, rng, count = lq_exact(problem), np.random.default_rng(0), 3000
    start = np.linspace(1, 2, problem.state_size)
    root = np.linalg.cholesky(solution.covariance)
    states, totals = np.tile(start, (count, 1)), np.zeros(count)
    for step in range(int(np.log(1e-4) / np.log(problem.discount))):
        noise = rng.standard_normal((count, problem.action_size))
        log_density = -(noise**2 + np.log(2 * np.pi * root.diagonal() ** 2)).sum(1) / 2
        joint = np.hstack([states, states @ solution.gain.T + noise @ root.T])
        dynamics, cost = problem.sample(rng, count)
        stage = np.einsum("si,sij,sj->s", joint, cost, joint) + problem.temperature * log_density
        totals += problem.discount**step * stage
        states = np.einsum("sij,sj->si", dynamics, joint)
    margin = 4 * totals.std() / count**0.5
    assert totals.mean() == pytest.approx(start @ solution.K2 @ start + solution.K0, abs=margin)
    assert margin < 0.2 * abs(solution.K0)


@pytest.mark.parametrize("samples", [200, 1])
@pytest.mark.parametrize("name", REFERENCE)
def test_q_learning_comes_within_one_percent(name, samples):
    problem = StochasticLQ.example(name)
    errors = lq_q_learning(problem, samples).errors(lq_exact(problem))
    assert len(errors) == 5 and max(errors.values()) < 0.01


def test_q_learning_keeps_up_on_a_slowly_contracting_problem():
    problem = StochasticLQ([[1, 0.02]], np.eye(2), [[0.01, 0]], discount=0.995)
    assert lq_q_learning(problem, iterations=3000).errors(lq_exact(problem))["error"] < 0.01


def replayed(draws):
    """A problem whose samples are these, in order, however they are asked for."""
    problem = SampledLQ(lambda rng, count: (np.zeros((count, 2, 3)), np.eye(3)))
    remaining = iter(draws)
    problem.sampler = lambda rng, count: ([next(remaining) for _ in range(count)], np.eye(3))
    return problem


def test_steps_are_the_papers_recursion():
    draws = StochasticLQ.example("lq2").sample(np.random.default_rng(0), 3000)[0]
    q = np.zeros((3, 3))
    for t, draw in enumerate(draws):
        k2 = q[:2, :2] - q[:2, 2:] @ np.linalg.pinv(q[2:, 2:]) @ q[2:, :2]
        q += 5 / (5 + t) * (np.eye(3) + 0.99 * draw.T @ k2 @ draw - q)
    plain, lagged = (lq_q_learning(replayed(draws), 1, 3000, 5, lag).Q for lag in (0, 0.02))
    np.testing.assert_allclose(plain, q, rtol=1e-10)
    assert 0 < np.linalg.norm(lagged - q) < 0.002 * np.linalg.norm(q)


def test_plain_iteration_stays_noisy_and_more_samples_help():
    problem = StochasticLQ.example("lq3")

    def late_error(samples):
        errors = []
        lq_iteration(problem, samples, 300, report=lambda _, row: errors.append(row["error"]))
        return np.mean(errors[-20:])

    assert 0.002 < late_error(20_000) < late_error(200) / 4


def test_sampling_function_with_uniform_noise_and_random_cost():
    known = StochasticLQ.example("lq3")
    mean, noise = known.dynamics_terms

    def sampler(rng, count):
        factors = rng.uniform(-(3**0.5), 3**0.5, (count, 1, 1))
        return mean + factors * noise, rng.exponential(size=(count, 1, 1)) * np.eye(4)

    solution = lq_q_learning(SampledLQ(sampler), iterations=5000)
    assert solution.errors(lq_exact(known))["error"] < 0.01
    with pytest.raises(InputError, match="lq_q_learning"):
        lq_exact(SampledLQ(sampler))


def test_entropy_changes_only_the_constant_and_the_covariance():
    cold, hot = (
        lq_q_learning(StochasticLQ.example("lq2", temperature=t), iterations=100) for t in (0, 5)
    )
    np.testing.assert_array_equal(cold.Q, hot.Q)
    assert cold.K0 == 0 and hot.covariance[0, 0] == pytest.approx(2.5 / hot.Q[2, 2])


def test_units_do_not_matter():
    problem = random_problem(2, 2, noise=0.1)
    units = np.array([1e-5, 1e4, 1e-6, 1e5])
    terms = problem.dynamics_terms * units / units[:2, None]
    scaled = StochasticLQ(terms[0], problem.moments.cost * units * units[:, None], terms[1:])
    gain = lq_exact(scaled).gain * units[2:, None] / units[:2]
    np.testing.assert_allclose(gain, lq_exact(problem).gain, rtol=1e-9)


@pytest.mark.parametrize("solve", [lq_exact, lq_iteration, lq_q_learning])
def test_tripled_lq3_is_ill_posed(solve):
    terms = 3 * StochasticLQ.example("lq3").dynamics_terms
    with pytest.raises(InputError, match=r"ill-posed.*infinite"):
        solve(StochasticLQ(terms[0], np.eye(4), terms[1:]))


def test_other_ill_posed_problems():
    with pytest.raises(InputError, match="ill-posed"):
        lq_q_learning(SampledLQ(lambda rng, n: (rng.normal(0, 2, (n, 1, 2)), np.eye(2))))
    with pytest.raises(InputError, match="still growing"):
        lq_exact(StochasticLQ([[1, 0]], np.eye(2), discount=1, temperature=0), 500)
    free_action = [[0.5, 0]], [[1, 0], [0, 0]]
    with pytest.raises(InputError, match="singular"):
        lq_exact(StochasticLQ(*free_action))
    solution = lq_exact(StochasticLQ(*free_action, discount=1, temperature=0))
    assert solution.K2[0, 0] == pytest.approx(4 / 3) and solution.gain[0, 0] == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"discount": 1.5}, "discount"),
        ({"discount": -0.1}, "discount"),
        ({"discount": 1}, "discount must be below 1"),
        ({"temperature": -1}, "temperature"),
        ({"cost": np.eye(4)}, r"cost has shape \(4, 4\)"),
        ({"cost": -np.eye(3)}, "positive semidefinite"),
        ({"dynamics": np.eye(3)}, r"\[A B\]"),
        ({"dynamics": [[1, 2, 3], [1, 2]]}, "equal length"),
        ({"dynamics": [[1, 2, 3], [1, 2, None]]}, "missing"),
        ({"dynamics_noise": [np.eye(3)]}, "dynamics_noise"),
    ],
)
def test_bad_problems_name_the_cause(change, message):
    with pytest.raises(InputError, match=message):
        StochasticLQ.example("lq2", **change)


def test_files_as_users_type_them(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text("dynamics: [[.5, 1]]\ndynamics_noise: [[1e-1, 0]]\ncost: [[1, 1], [0, 1]]\n"
                    "temperature: 1e-1\n", "utf-8-sig")  # fmt: skip
    expected = StochasticLQ([[0.5, 1]], [[1, 0.5], [0.5, 1]], [[[0.1, 0]]], temperature=0.1)
    assert lq_exact(StochasticLQ.load(path)).summary() == lq_exact(expected).summary()
    path.write_text("dynamics: [[.5, 1]]\ncost: [[1, 0], [0, 1]]\ngamma: 0.9\n")
    with pytest.raises(InputError, match="It has dynamics, cost, gamma"):
        StochasticLQ.load(path)
