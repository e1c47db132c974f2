"""Written by `adk-edd export`: the agent, with each case's mocks and tier 1's stop."""

from pathlib import Path

from adk_edd.metrics import wrap

app = wrap(
    export=Path(__file__).resolve().parent.parent,
    agent='../shop',
    project='..',
    settings={'judge': 'shop.agent:judge'},
)
root_agent = app.root_agent  # an older `adk eval` looks only for this
