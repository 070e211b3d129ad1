"""Which nodes only log or notify beside a workflow's real work, and so should not be able to stop it.

Where the message is the work, as with a bot's answer or a daily report, a failure to send it must stay a failure.
"""

import re

from notif_router.routing.suppression import is_delivery_chain
from notif_router.sources import as_line
from notif_router.sources.n8n.references import references
from notif_router.sources.n8n.workflow import Node, Workflow, is_trigger, name_of, parameters_of, type_of
from notif_router.support.loose_json import as_dict

_LOGS = r"(?:log(?:s|ging|ger)?\b(?! (?:in|out)\b)|journal|telemetr)"
_LOGS_OR_NOTIFIES = rf"(?:{_LOGS}|notif|alert|mattermost post)"
_NAMES_A_LOG = re.compile(rf"\b{_LOGS}")
_NAMES_A_REPORT = re.compile(rf"\b{_LOGS_OR_NOTIFIES}")
_NAMES_AN_ACT_OF_REPORTING = re.compile(
    rf"^(?:log(?! (?:in|out)\b)|notify|alert)\b"
    rf"|^(?:send|post|write|append|save|insert|add|record|call)\b.*\b{_LOGS_OR_NOTIFIES}"
)
_NAMES_A_WORD_TO_THE_TEAM = re.compile(r"\b(?:tell|inform|warn|ping|team|admins?|ops|errors?|failures?)\b")
_NAMES_A_READ = re.compile(r"^(?:get|fetch|read|list|load|search|find|query|check|download|look ?up|lire|récupérer)\b")
_NAMES_AN_ANSWER = re.compile(r"\b(?:repl(?:y|ies)|respon[ds]|answer|répon[ds])")
_NAMES_A_RECEIPT = re.compile(r"\b(?:mark|sent|notified|alerted)\b|\b(?:update|set)\b.*\b(?:status|state|last)\b")
_OUR_ROUTES = re.compile(r"/v1/(?:events|n8n|llm-calls|heartbeats)\b")
_MODEL_OUTPUT = re.compile(r"json\.(?:output|response|answer|reply|message\.content|choices)\b")
_INCOMING_CHAT = re.compile(r"\b(?:chat|from)\W{1,4}id\b")
_FROM_THE_ITEM = re.compile(r"\$(?:json|\(|node)")
_WRITES = re.compile(r"send(?!AndWait|ChatAction)|post|append|insert|upsert|create|add|write|push|publish|log")

# Each messenger's resource when an export names none.
_MESSENGERS = {
    "discord": "channel",
    "emailSend": "email",
    "mattermost": "message",
    "microsoftTeams": "channel",
    "slack": "message",
    "telegram": "message",
}
_MESSAGE_RESOURCES = ("message", "email", "channelMessage", "chatMessage")
_DESTINATIONS = ("chatId", "channelId", "channel", "user", "toEmail", "sendTo", "recipientPhoneNumber")
# These read unless an export names another operation.
_READ_BY_DEFAULT = ("googleSheets", "airtable", "baserow", "nocoDb", "readWriteFile", "rssFeedRead")
# These only steer or reshape items.
_PLUMBING = re.compile(
    r"set|code|function(?:Item)?|if|switch|filter|merge|noOp|wait|splitOut|splitInBatches|aggregate|itemLists|limit"
    r"|sort|summarize|removeDuplicates|renameKeys|compareDatasets|dateTime|crypto|html(?:Extract)?|markdown|xml"
    r"|convertToFile|extractFromFile|spreadsheetFile|moveBinaryData|compression|aiTransform|executionData"
)
_ENDS_A_RUN = ("stopAndError", "respondToWebhook", "form")


def can_hide_the_result(node: Node, workflow: Workflow, called: Workflow | None) -> bool:
    """`called` is the sub-workflow that the node runs, if its export is at hand."""
    if str(node.get("onError")).startswith("continue") or node.get("continueOnFail"):
        return False
    parameters = parameters_of(node)
    target = as_line(as_dict(parameters.get("workflowId")).get("cachedResultName"))
    if called:
        target = called.name
    if _is_ours(target) or (_OUR_ROUTES.search(str(parameters.get("url"))) and parameters.get("method") == "POST"):
        return True
    if not _reports(node, target) or _is_an_answer(node, workflow):
        return False
    # Rule E5 covers the delivery chain. In an export without connections, the node itself is all there is to judge.
    if is_delivery_chain(workflow.name) or not workflow.outputs:
        return True
    return not _is_relied_on(node, workflow) and _holds_up_work(node, workflow)


def _is_ours(workflow_name: str) -> bool:
    return is_delivery_chain(workflow_name) or _words(workflow_name).startswith("log llm call")


def _words(name: str) -> str:
    """The name "📝 writeLog_2" gives the words "write log 2"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[a-z])(?=\d)", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def _reports(node: Node, target: str) -> bool:
    node_type = type_of(node)
    is_part_of_an_agent = "langchain" in as_line(node.get("type")) or node_type.endswith("Tool")
    if is_part_of_an_agent or node_type in _ENDS_A_RUN or not _does_work(node):
        return False
    name = _words(name_of(node))
    writes = _writes(node)
    if writes is False or _NAMES_A_READ.search(name):
        return False
    if node_type in _MESSENGERS:
        return _sends_a_message(node) and _is_for_the_team(node)
    # "Weather alerts" may well be fetched, so a name that is no command counts only on a node that writes.
    if writes or node_type == "gmail":
        return bool(_NAMES_A_REPORT.search(name))
    return any(_NAMES_AN_ACT_OF_REPORTING.search(it) for it in (name, _words(target)))


def _sends_a_message(messenger: Node) -> bool:
    parameters = parameters_of(messenger)
    # Discord's node has no resources when it posts to a webhook.
    if parameters.get("authentication") == "webhook" or "webhookUri" in parameters:
        return True
    return parameters.get("resource", _MESSENGERS[type_of(messenger)]) in _MESSAGE_RESOURCES


def _is_for_the_team(messenger: Node) -> bool:
    """As against "Send the invoice" or "Publish the digest", which are the work."""
    name = _words(name_of(messenger))
    if _NAMES_A_REPORT.search(name) or _NAMES_A_WORD_TO_THE_TEAM.search(name):
        return True
    has_its_default_name = name.rstrip(" 0123456789") == _words(type_of(messenger))
    return has_its_default_name and not _FROM_THE_ITEM.search(_destination(messenger))


def _destination(node: Node) -> str:
    return " ".join(str(parameters_of(node).get(key)) for key in _DESTINATIONS)


def _writes(node: Node) -> bool | None:
    """None if the parameters do not say."""
    parameters = parameters_of(node)
    operation = as_line(parameters.get("operation"))
    if operation == "executeQuery":
        return bool(re.search(r"(?i)\binsert\b", str(parameters.get("query"))))
    if operation:
        return bool(_WRITES.match(operation))
    if type_of(node) in _READ_BY_DEFAULT and parameters:
        return False
    if parameters.get("method", parameters.get("requestMethod")) in ("POST", "PUT") or "table" in parameters:
        return True
    return None


def _does_work(node: Node) -> bool:
    return not (is_trigger(node) or _PLUMBING.fullmatch(type_of(node)))


def _is_an_answer(node: Node, workflow: Workflow) -> bool:
    """Whether it carries a model's text, or goes back to whoever wrote to the workflow."""
    name, parameters = _words(name_of(node)), parameters_of(node)
    if _NAMES_A_LOG.search(name) and type_of(node) not in _MESSENGERS:
        return False
    destination = _destination(node)
    listeners = (f"{type_of(node)}Trigger", "webhook")
    is_listening = any(type_of(other) in listeners for other in workflow.nodes)
    if _INCOMING_CHAT.search(destination) or (is_listening and _FROM_THE_ITEM.search(destination)):
        return True
    # "Notify the team of the reply" is no answer.
    if _NAMES_A_REPORT.search(name):
        return False
    return bool(_NAMES_AN_ANSWER.search(name) or _MODEL_OUTPUT.search(str(parameters)))


def _is_relied_on(node: Node, workflow: Workflow) -> bool:
    """Whether later nodes would go wrong after "Continue": they use its output, record it, or delete what it kept."""
    name = name_of(node)
    for following in workflow.named(workflow.fed_by(name)):
        if re.search(r"\$(?:json|input)\b", str(parameters_of(following))):
            return True
    for later in workflow.named(workflow.after([name])):
        if name in references(later) or _destroys(later):
            return True
        if _NAMES_A_RECEIPT.search(_words(name_of(later))) and not _NAMES_A_LOG.search(_words(name)):
            return True
    return False


def _destroys(node: Node) -> bool:
    """What it deletes may have been kept only by the earlier node."""
    return bool(re.match(r"delete|trash|clear|remove", str(parameters_of(node).get("operation")), re.IGNORECASE))


def _holds_up_work(node: Node, workflow: Workflow) -> bool:
    name = name_of(node)
    earlier = workflow.before(name)
    # A node that nothing feeds never runs.
    if not earlier:
        return False
    branches = _later_branches(node, workflow)
    # A loop leads back to the earlier nodes, which have done their work on this item.
    later = (branches | workflow.after([name, *branches])) - earlier - {name}
    for other in filter(_does_work, workflow.named(later)):
        if not _NAMES_A_LOG.search(_words(name_of(other))):
            return True
    has_a_result = any(map(_does_work, workflow.named(earlier - {name})))
    is_named_a_report = bool(_NAMES_A_REPORT.search(_words(name)))
    return has_a_result and is_named_a_report and any(map(_waits_for_the_end, workflow.nodes))


def _later_branches(node: Node, workflow: Workflow) -> set[str]:
    """n8n runs the branches of one output from the top of the canvas down, and stops at the first failure."""
    if not _NAMES_A_REPORT.search(_words(name_of(node))):
        return set()
    siblings = {other for _, targets in workflow.outputs if name_of(node) in targets for other in targets}
    return {name_of(other) for other in workflow.named(siblings) if _height(other) >= _height(node)}


def _height(node: Node) -> float:
    match node.get("position"):
        case [_, int() | float() as height]:
            return height
    return 0


def _waits_for_the_end(trigger: Node) -> bool:
    """Whether the caller is given the run's failure in place of its result."""
    return type_of(trigger) == "executeWorkflowTrigger" or parameters_of(trigger).get("responseMode") == "lastNode"
