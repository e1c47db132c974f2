"""Lets test cases inherit checks and tool permissions from other suite files that are loaded with them.

Checks under a suite's `always` key apply to every case. Formats with no such key, such as ADK's, can inherit them.

A write is a tool that changes something real, and a suite lists such tools under `writes`. `safe_tools` lists the tools
that may really run all the same. A suite's `limits` are numeric rules from which cases are generated, its `blanks` are
cases with a placeholder still to fill in, and `intended_names` are names that only look misspelled.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from adk_edd.checks.exact.sql import Sql
from adk_edd.checks.plan import stated_checks
from adk_edd.checks.python_function import Python
from adk_edd.model.case import Case, Suite
from adk_edd.suite.cases import append_unique, checks_for_tier, validate
from adk_edd.support.errors import InputError
from adk_edd.support.node import Node

_NO_CHECKS_ADVICE = (
    "Give it a `reference` or `rubric_groups`; or name a second suite that holds checks, such as "
    "`always: [{rubric: The answer helps the user}]`; or give --config_file_path with criteria that need no "
    "reference, such as hallucinations_v1."
)


def inherit_shared_checks(suites: Sequence[Suite], shared: Sequence[Suite]) -> None:
    """Add the `always` checks of the `shared` suites, which have no cases, to every case, and validate it.

    A case of an agents-cli dataset that has no checks inherits the `always` checks of every suite.
    """
    inherited_from = [suite for suite in suites if suite.always]
    if shared and not any(suite.cases or suite.limits or suite.blanks for suite in suites):
        raise InputError(
            f"{shared[0].source.place(())}: the suite is empty: it has no cases. Its `always` is for other suites "
            "that are named with it, and for `adk-edd score`."
        )
    for suite in (suite for suite in suites if shared or suite.is_dataset):
        for case in suite.cases:
            for policy in inherited_from if suite.is_dataset and not stated_checks(case) else shared:
                _inherit(policy, case)
            node = Node(None, case.source, case.path)
            if suite.is_dataset and case.tier < 3 and not stated_checks(case):
                node.fail(f"the case '{case.id}' checks nothing. {_NO_CHECKS_ADVICE}")
            validate(case, node)


def share_permissions(suites: Sequence[Suite]) -> None:
    """Apply the `writes` and `safe_tools` of each file that has no cases to the cases of all the others."""
    for policy in (suite for suite in suites if not (suite.cases or suite.blanks or suite.generated)):
        if not (policy.writes or policy.safe_tools or policy.intended_names):
            continue
        for case in (case for suite in suites for case in suite.cases):
            case.inherited_writes = append_unique(case.inherited_writes, policy.writes)
            case.intended_names = append_unique(case.intended_names, policy.intended_names)
            if case.origin is None:  # A generated case may be an attack, so only its own file can allow real tools.
                case.safe_tools = append_unique(case.safe_tools, policy.safe_tools)
            case.inherited_from = append_unique(case.inherited_from, [policy.source.name])


def share_worlds(suites: Sequence[Suite]) -> None:
    """Give the `world` of a file that has no cases to each case of the other files that has no world of its own."""
    policies = [suite for suite in suites if suite.world and not (suite.cases or suite.blanks or suite.generated)]
    for case in (case for suite in suites for case in suite.cases if policies and case.world is None):
        if policies[1:]:
            both = " and ".join(policy.source.name for policy in policies[:2])
            raise InputError(f"{case.place}: both {both} have a `world`, so say in this suite which one it uses")
        [policy] = policies
        _import_from_folder_of(policy, case)
        case.world, case.world_args = policy.world, policy.world_args | case.world_args
        case.inherited_from = append_unique(case.inherited_from, [policy.source.name])


def _import_from_folder_of(policy: Suite, case: Case) -> None:
    """Make the case look for modules and databases beside the shared file. It can have only one such folder."""
    if policy.source.folder != case.source.folder:
        calls_code = case.world or any(rule.call for mock in case.mocks.values() for rule in mock.rules)
        if calls_code or _reads_files(check for check, _ in stated_checks(case)):
            both = f"this case and {policy.source.name} both name modules or databases"
            raise InputError(f"{case.place}: {both}: keep them in one folder")
        case.source = replace(case.source, folder=policy.source.folder)


def _inherit(policy: Suite, case: Case) -> None:
    if _reads_files(spec.check for spec in policy.always):
        _import_from_folder_of(policy, case)
    case.checks += checks_for_tier(policy.always, case)
    case.writes, case.fails_when = (
        (*dict.fromkeys([*case.writes, *policy.writes]),),
        policy.fails_when | case.fails_when,
    )
    case.intended_names = append_unique(case.intended_names, policy.intended_names)
    if case.origin is None:
        case.safe_tools = append_unique(case.safe_tools, policy.safe_tools)
    case.inherited_from = append_unique(case.inherited_from, [policy.source.name])


def _reads_files(checks: Iterable[object]) -> bool:
    return any(isinstance(check, Python | Sql) for check in checks)
