"""The arrays that an engine fills for a batch of trials."""

from collections.abc import Mapping, Sequence

import numpy as np

from paretobot.core.arrays import Array, State
from paretobot.tasks.mujoco.trial_data import Results


class Recording:
    def __init__(self, episodes: Array, steps: int, sources: Mapping[str, Sequence[int]], bodies: int) -> None:
        """`episodes` has each trial's.

        `sources` has, for each channel to record at every step, where its numbers are in a trial's memory.
        """
        trials = len(episodes)
        self.sources = {source for own in sources.values() for source in own}
        tape = np.zeros(trials * steps * sum(map(len, sources.values())), np.float32)
        self.channels: State = {}
        """(trial, step, feature) parts of the tape."""
        readings, used = [], 0
        for name, own in sources.items():
            readings += [(source, used + feature, len(own)) for feature, source in enumerate(own)]
            self.channels[name] = tape[used : used + trials * steps * len(own)].reshape(trials, steps, len(own))
            used += self.channels[name].size
        counts, places = np.zeros((3, trials), np.int64), np.zeros((2, trials, 2))
        self.results = Results(len(readings), np.array(readings, np.int64), tape, episodes, *counts, *places)
        self.masses = np.empty((trials, bodies))
        """(trial, body) before any noise."""
        self.sizes = np.empty(trials)

    def erase(self, trials: Array) -> None:
        for channel in self.channels.values():
            channel[trials] = 0
