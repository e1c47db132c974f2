"""A full disk during `score` is reported by its cause."""

import sys

import pytest

from tests.support import payments

resource = pytest.importorskip("resource")

# No file of this process can grow past the limit, which is how a full disk looks to it.
LIMITED = """
import resource, signal, sys
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
from adk_edd.cli import main
main(sys.argv[1:])
"""


@pytest.mark.parametrize("padding", [0, 200_000], ids=["in the journal", "in the temporary store"])
def test_the_cause_is_named_with_no_traceback_and_no_advice_to_resume(project, padding):
    for number in range(30):
        project.write(f"sessions/{number}.json", payments.session(str(number)) | {"state": {"notes": "x" * padding}})
    suite = project.write("policy.yaml", "always: [{not_called: drop_table}]")
    outcome = project.execute(sys.executable, "-B", "-c", LIMITED, "score", "sessions", "--suite", suite)
    outcome.expect(3, "cannot write")
    assert "Traceback" not in outcome.output and "--resume" not in outcome.output
