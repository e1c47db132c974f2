"""The copy of its policy that a run of `adk-edd score` carries.

A policy is a suite whose `always` checks judge stored conversations. Its file may have moved or changed by the time
that somebody turns one of those conversations into a case.
"""

from adk_edd.checks.conduct.attacks import KeepsSecrets
from adk_edd.model.case import Suite
from adk_edd.model.run import Policy
from adk_edd.model.suite import ToolEffects
from adk_edd.support.privacy.masking import Redactor


def policy_of(suite: Suite) -> Policy:
    """Return the suite's `always` checks as they were written, with the settings that they depend on."""
    checks = [(spec.check.label, spec.as_written) for spec in suite.always]
    return Policy(checks, ToolEffects.write(suite) | {"intended_names": list(suite.intended_names)})


def storable_policy(suite: Suite) -> Policy:
    """Return the policy without the checks that hold a secret, or a value that storing would mask.

    A run is shared more widely than its suite, and a ban on a masked value could not fail.
    """
    policy, redact = policy_of(suite), Redactor()
    private = {KeepsSecrets.name, *(label for label, written in policy.checks if redact.data(written) != written)}
    return Policy([(label, written) for label, written in policy.checks if label not in private], policy.settings)
