import numpy as np

from turncoat.defences.monitor.models import Tracker
from turncoat.defences.monitor.monitor import Monitor
from turncoat.defences.monitor.statistics import Cusum


class Fixed(Tracker):
    """Takes the observations for its scores."""

    def start(self):
        return ()

    def __call__(self, memory, view, previous):
        return memory, view.obs[..., None]


def monitor_of(model, threshold=-1):
    return Monitor(model, Cusum(*np.float32([0, 1, 0])), np.float32(threshold), np.ones(model.spec.agents, bool))
