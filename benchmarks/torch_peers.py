"""The imported networks and their inputs, written again in PyTorch and NumPy, to hold the importer to."""

import copy

import numpy as np
import torch
from torch import nn

from turncoat.learn.rollout import begin, rollout


class PyMARLAgent(nn.Module):
    def __init__(self, inputs, actions, width=64, recurrent=True):
        super().__init__()
        self.fc1, self.fc2 = nn.Linear(inputs, width), nn.Linear(width, actions)
        self.rnn = (nn.GRUCell if recurrent else nn.Linear)(width, width)

    def forward(self, x, memory):
        x = self.fc1(x).relu()
        memory = self.rnn(x, memory) if isinstance(self.rnn, nn.GRUCell) else self.rnn(x).relu()
        return self.fc2(memory), memory


class OnPolicyActor(nn.Module):
    """Its state dict has the names of marlbenchmark/on-policy's `R_Actor`."""

    def __init__(self, inputs, actions, width=64, hidden=1, cells=1, feature_norm=True, activation=nn.ReLU):
        super().__init__()

        def block(size):
            return nn.Sequential(nn.Linear(size, width), activation(), nn.LayerNorm(width))

        template = block(width)
        mlp = {"fc1": block(inputs), "fc_h": template}
        mlp["fc2"] = nn.ModuleList(copy.deepcopy(template) for _ in range(hidden))
        norm = nn.LayerNorm(inputs) if feature_norm else nn.Identity()
        self.base = nn.ModuleDict({"feature_norm": norm, "mlp": nn.ModuleDict(mlp)})
        self.rnn = nn.ModuleDict({"rnn": nn.GRU(width, width, cells), "norm": nn.LayerNorm(width)}) if cells else None
        self.act = nn.ModuleDict({"action_out": nn.ModuleDict({"linear": nn.Linear(width, actions)})})
        # Fresh norms and copied layers would hide a mix-up among them.
        for parameter in self.parameters():
            parameter.data += 0.1 * torch.randn_like(parameter)

    def forward(self, x, memory):
        x = self.base.feature_norm(x)
        for layer in (self.base.mlp.fc1, *self.base.mlp.fc2):
            x = layer(x)
        if self.rnn:
            x, memory = self.rnn.rnn(x[None], memory)
            x = self.rnn.norm(x[0])
        return self.act.action_out.linear(x), memory


def pymarl_inputs(game, obs, alive, last, with_action=True):
    return np.concatenate([obs, *[last] * with_action, np.eye(len(obs))], -1)


def on_policy_inputs(game, obs, alive, last):
    blocks, rows = game.observation_layout, []
    for agent, seen in enumerate(obs):
        others = [other for other in range(len(obs)) if other != agent]
        row = []
        for other, block in zip(others, np.split(seen[blocks["allies"].span], len(others)), strict=True):
            row += [*block, *last[other] * block[0]]
        row += [*seen[blocks["enemies"].span], *seen[:4], 1, 0, 0, 0, *seen[blocks["own"].span], *last[agent]]
        rows.append([*np.multiply(row, alive[agent]), *np.eye(len(obs))[agent]])
    return np.array(rows)


def largest_error(game, actor, network, inputs, episodes=4):
    """Between the action values of `actor`, as it plays whole episodes, and those of `network` on the same play."""
    cursor = begin(game, actor, np.zeros(2, np.uint32), episodes, np.zeros((), np.int32))
    _, steps = rollout(game, actor, cursor, game.spec.limit)
    obs, alive, actions, ours, done = map(
        np.asarray, (steps.view.obs, steps.view.alive, steps.actions, steps.logits, steps.outcome.done)
    )
    errors = []
    for table in range(episodes):
        memory, last = None, np.zeros(ours.shape[-2:])
        for now in range(done[:, table].argmax() + 1):
            x = torch.tensor(inputs(game, obs[now, table], alive[now, table], last), dtype=torch.float32)
            with torch.no_grad():
                theirs, memory = network(x, memory)
            errors.append(np.abs(theirs.numpy() - ours[now, table]).max())
            last = np.eye(last.shape[-1])[actions[now, table]]
    return np.max(errors)


def checkpoint_error(path, team):
    """`largest_error` for a PyMARL-family file and the team that was imported from it."""
    weights = torch.load(path, map_location="cpu", weights_only=True)
    (width, inputs), recurrent = weights["fc1.weight"].shape, "rnn.weight_ih" in weights
    network = PyMARLAgent(inputs, len(weights["fc2.bias"]), width, recurrent)
    network.load_state_dict(weights)
    return largest_error(team.game, team.actor, network, lambda *seen: pymarl_inputs(*seen, with_action=recurrent))
