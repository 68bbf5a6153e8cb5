"""The scores of steering and of footwork, against plain readings of their definitions."""

from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import paretobot as pb
from paretobot.core.ports import Ports, Sense
from paretobot.objectives import OBJECTIVES

PORTS = Ports((Sense("forward", scale=0.5), Sense("sideways"), Sense("turning", scale=2.0)), (), 0.02, (), (0, 1, 2))
STEPS = 150


def score(name, length=STEPS, **channels):
    """Of one trial."""
    arrays = {key: np.array(values, np.float32)[None, None] for key, values in channels.items()}
    for values in arrays.values():
        if values.ndim > 2:
            values[0, 0, length:] = 0
    described = {key: pb.Channel("", ("",) if a.ndim == 4 else None, a.ndim > 2) for key, a in arrays.items()}
    arrays |= {"length": np.array([[length]], np.int32), "ending": np.array([[int(length < STEPS)]])}
    return OBJECTIVES[name](pb.Trace(arrays, described, STEPS, PORTS))[0]


@given(st.integers(0, 2**32), st.integers(30, STEPS), st.integers(30, STEPS))
def test_errors_are_of_smoothed_velocities_once_a_command_has_settled(seed, change, length):
    rng = np.random.default_rng(seed)
    velocity, command = rng.normal(size=(STEPS, 3)), rng.normal(size=(2, 3))[(np.arange(STEPS) >= change).astype(int)]
    counted = [step for step in range(25, length) if not change <= step < change + 25]
    misses = np.array([velocity[step - 9 : step + 1].mean(axis=0) - command[step] for step in counted])
    speed, turn = np.hypot(*misses.T[:2]).mean(), np.abs(misses[:, 2]).mean()
    tracking = length / STEPS * (speed / 0.5 + turn / 2 / 2) + 2 * (1 - length / STEPS)
    names = ("speed_error", "turn_error", "tracking_error")
    found = [score(name, length, velocity=velocity, command=command) for name in names]
    assert found == pytest.approx([speed, turn, tracking], rel=1e-4)


@given(st.integers(0, 2**32))
def test_foot_lift_is_the_worst_feets_median_swing(seed):
    rng = np.random.default_rng(seed)
    contacts = (rng.random((STEPS // 5, 3)) < 0.5).repeat(5, axis=0)
    heights, medians = rng.random((STEPS, 3)) * ~contacts, []
    for foot in range(3):
        phases = [(down, list(steps)) for down, steps in groupby(range(STEPS), lambda step, f=foot: contacts[step, f])]
        medians.append(np.median([heights[steps, foot].max() for down, steps in phases[1:-1] if not down]))
    found = score("foot_lift", foot_height=heights, contacts=contacts, moving=np.ones(STEPS))
    assert found == pytest.approx(min(medians))


def test_no_trick_passes_for_lifting_the_feet():
    swings = np.arange(STEPS) % 20 >= 10

    def dragging(last_foot, moving=1, leg_length=0.3):
        heights = np.column_stack([0.06 * swings] * 3 + [last_foot])
        channels = {"foot_height": heights, "contacts": heights == 0, "moving": np.full(STEPS, moving)}
        return score("dragging", **channels, leg_length=leg_length)

    assert dragging(0.06 * swings) == pytest.approx(0, abs=1e-6)
    assert dragging(0.03 * swings) == pytest.approx(0.5)
    assert dragging(np.zeros(STEPS)) == 1
    assert dragging(np.full(STEPS, 0.06)) > 0.7
    assert dragging(0.06 * swings * (np.arange(STEPS) < 20)) > 0.45
    assert dragging(np.zeros(STEPS), moving=0) == dragging(np.zeros(STEPS), leg_length=0) == 0


def test_skating_weighs_each_foots_slip_by_its_load():
    channels = {"foot_slip": [[0.4, 0.0]] * STEPS, "contact_forces": [[10, 30]] * STEPS}
    assert score("skating", **channels, velocity=[[0.3, 0.4, 9]] * STEPS, leg_length=0.3) == pytest.approx(0.1 / 0.5)
    assert score("skating", **channels, velocity=np.zeros((STEPS, 3)), leg_length=0.2) == pytest.approx(0.1 / 0.2)


def test_a_knee_on_the_ground_scrapes_though_its_link_is_a_foot():
    channels = {"touches": np.zeros((STEPS, 2)), "contacts": np.ones((STEPS, 2)), "leg_length": 0.3}
    assert score("scraping", **channels, foot_height=[[0, 0]] * STEPS) == 0
    assert score("scraping", **channels, foot_height=[[0, 0.1]] * STEPS) == 1


@pytest.mark.parametrize(("end", "last", "veer"), [((0, 2), (0, 1), 0), ((2, 2), (0, 1), 45), ((0, 2), (-1, 0), 90)])
def test_veer_counts_both_the_way_that_it_went_and_the_way_that_it_faces(end, last, veer):
    channels = {"start": (0, 0), "end": end, "facing": [(0, 1)] * (STEPS - 1) + [last]}
    assert score("veer", **channels) == pytest.approx(veer)
    assert score("advance", **channels, size=0.5) == 4


def test_reach_error_is_the_miss_late_in_each_targets_time():
    misses = np.outer(np.where(np.arange(STEPS) % 75 >= 55, 0.01, 1), [3, 0, 4])
    assert score("reach_error", to_target=misses, target_steps=75) == pytest.approx(0.05)
    assert score("reach_error", 75, to_target=misses, target_steps=75) == pytest.approx((0.05 + 5) / 2)
    assert score("reach_error", 0, to_target=misses, target_steps=75) == 0.5
