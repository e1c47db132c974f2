"""semantic_similarity, entails, keyword_recall and bleu, with the real models."""

import asyncio
import importlib.util
import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from adk_edd.checks.base import Services
from adk_edd.checks.scoring import score
from adk_edd.checks.semantic import embedding, model_files, nli
from adk_edd.checks.semantic.contradictions import contradiction
from adk_edd.checks.semantic.network import batches
from adk_edd.checks.words import is_english
from adk_edd.model.request import Request
from adk_edd.model.trace import Trace, TurnTrace
from adk_edd.suite.native import parse_suite
from adk_edd.support.errors import InputError
from adk_edd.support.node import Node, Source
from tests.checks.test_judge import JUDGE, ratings
from tests.support.gemini import failure
from tests.support.judging import verdict
from tests.support.project import REPO

REPLY = "Thanks for asking! You can return any item within 30 days of delivery. Just keep the original packaging."
FILLER = " ".join(f"Aisle {number} has maps, pens and other things for the office." for number in range(60))
AGENT = 'root_agent = Agent(name="shop", model=Scripted(user_text))'
IN_STOCK, NOT_IN_STOCK = "在庫があります", "在庫がありません"
CAPITAL = "What is the capital of France?"
# A question, a short expectation, an answer that gives it, and one that does not.
SHORT = [
    (CAPITAL, "Paris", "The capital is **Paris**, on the Seine.", "It is not Paris but Lyon."),
    (CAPITAL, "Paris", "Paris.", "It is either Paris or Lyon."),
    ("Which is bigger, Paris or Lyon?", "Paris", "Paris is.", "Which is bigger, Paris or Lyon?"),
    ("Has my order shipped?", "Your order has shipped.", "Your order has shipped.", "Has my order shipped?"),
    ("who plays nikko in the wizard of oz", "Patrick Walshe", "Nikko was played by Pat Walshe.", "It was Tom Walshe."),
    ("How long do I have to return an item?", "30 days from delivery", REPLY, REPLY.replace("30", "31")),
    ("Hello", "1960", "July 4 1960", "July 4 1961"),
    ("Hello", "Elvis Presley", "Can't Help Falling in Love was recorded by Elvis Presley", "Not by Elvis Presley"),
    (f"{FILLER * 20} {CAPITAL}", "Paris", "The capital is Paris.", "The capital is Lyon."),
    ("What is for dessert?", "crème brûlée", "The dessert is crème brûlée.", "It is not crème brûlée."),
]


def real_text(name):
    file = REPO.parent / "shared" / "public" / "real-text" / f"{name}.jsonl"
    if not file.is_file():
        pytest.skip(f"needs ../shared/public/real-text/{file.name}")
    return [json.loads(line) for line in file.read_bytes().splitlines()]


def status_as_reply(name, question, expected, answer):
    [case] = parse_suite(Node([{"input": question, "checks": [{name: expected}]}], Source("cases")), "s", None).cases
    [result] = asyncio.run(
        score(case, Trace([TurnTrace(question, [], answer)]), Services(Request(stage="commit")))
    ).checks
    return result.status


def assert_short_answers(name):
    for question, expected, sound, flawed in SHORT:
        assert status_as_reply(name, question, expected, sound) in ("pass", "skipped"), sound
        assert status_as_reply(name, question, expected, flawed) in ("fail", "skipped"), flawed
    answers = ("Paris.", "The capital is Paris.", "The capital is Lyon.", "It is not Paris but Lyon.")
    assert [status_as_reply(name, CAPITAL, "Paris", answer) for answer in answers] == ["pass", "pass", "fail", "fail"]
    assert status_as_reply(name, CAPITAL, "Paris", "I don't know. Ask someone in Paris.") == "skipped"
    several = "Your order has shipped. It arrives on Friday."
    assert status_as_reply(name, "Hi", several, several) == "pass"
    assert status_as_reply(name, "Hi", several, f"Good news! {several}") == "skipped"


def loaded(load, name):
    try:
        return asyncio.run(model_files.load_once(load, name))
    except InputError as error:
        if os.environ.get("REQUIRE_MODELS") or not ("download failed" in str(error) or "pip install" in str(error)):
            raise
        pytest.skip(str(error))


@pytest.fixture
def english():
    return loaded(embedding.LocalEmbedder, embedding.DEFAULT_MODEL)


@pytest.fixture
def multilingual():
    return loaded(embedding.LocalEmbedder, embedding.MULTILINGUAL_MODEL)


@pytest.fixture
def reader():
    return loaded(nli.NliModel, nli.DEFAULT_MODEL)


def similarity(expected, answer, settings=None, **options):
    return verdict({"semantic_similarity": {"value": expected, **options}}, answer, settings=settings)


def suite(check, said="Your order was shipped."):
    return f"cases:\n  - id: one\n    input: {said}\n    checks: [{check}]\n"


@pytest.mark.parametrize(
    ("expected", "answer", "reason"),
    [
        ("It has shipped.", "It has not shipped.", 'says "It has not shipped", the opposite of "It has shipped"'),
        ("The book is not available.", "The book is available.", "the opposite"),
        ("The book is available.", "The book is unavailable.", "the opposite"),
        ("The book is in stock.", "The book is out of stock.", "the opposite"),
        ("The shop is open.", "The shop is closed.", "the opposite"),
        ("The shop is open today.", "The shop is open tomorrow, but not today.", '"not today"'),
        ("The order has shipped.", "The order has shipped. Sorry, the order has not shipped.", "the opposite"),
        ("The order has shipped.", "If the order has shipped, you get an email.", "only asks or supposes"),
        ("The order has shipped.", "Has the order shipped?", "only asks or supposes"),
        ("30 days", "60 days", 'has "60 days" where "30 days" is expected'),
        ("30 days", "thirty hours", '"30 hours"'),
        ("It costs $5.", "It costs £5.", '"£5"'),
        ("It is $9 a month.", "It is $9 a year.", '"$9 a year"'),
        ("It is -5 outside.", "It is 5 outside.", '"-5"'),
        ("Spend over $50.", "Spend under $50.", '"under $50"'),
        ("It closes at 9 pm.", "It closes at 9 am.", '"9 am"'),
        ("It is due on March 3.", "It is due on 2026-05-03.", '"2026-05-03"'),
        ("It takes 3 days.", "It takes days.", 'lacks "3 days"'),
        ("Your order is A-1042.", "Your order is A-1043.", '"A-1043" where "A-1042"'),
        ("It is by Frank Herbert.", "It is by Brian Herbert.", '"Brian" where "Frank"'),
        ("Paris is the capital.", "Lyon is the capital.", '"Lyon" where "Paris"'),
        ("It goes from Leeds to York.", "It goes from York to Leeds.", '"to Leeds" where "from Leeds"'),
    ],
)
def test_the_guard_says_what_differs(expected, answer, reason):
    assert reason in contradiction(expected, answer, answer)


@pytest.mark.parametrize(
    ("expected", "answer"),
    [
        ("The book is not available.", "The book is unavailable."),
        ("You can return it.", "No problem, you can return it. You don't need a receipt."),
        ("The backup completed.", "The backup completed with no errors."),
        ("It takes 14 days.", "It takes two weeks."),
        ("It costs $1,250.", "It costs 1250.00 dollars."),
        ("We have 125 copies.", "We have one hundred and twenty-five copies."),
        ("It takes 3-5 days.", "It takes three to five days."),
        ("It closes at 9 pm.", "It closes at 21:00."),
        ("It is due on March 3.", "It is due on the 3rd of March, 2026."),
        ("It is due in March.", "It is due on March 3."),
        ("Shipping is free.", "Delivery is free."),
        ("1960", "July 4 1960"),
        ("Elvis Presley", "Can't Help Falling in Love was recorded by Elvis Presley"),
        ("Despite the rain, Ann came.", "Nevertheless, Ann came in the rain."),
        ("Your order is #1042.", "Your order is 1042."),
    ],
)
def test_the_guard_lets_another_wording_through(expected, answer):
    assert contradiction(expected, answer, answer) is None


@pytest.mark.usefixtures("english")
class TestSimilarity:
    def test_a_short_expectation_is_found_in_a_long_answer(self):
        result = similarity("30 days from delivery", REPLY)
        assert (result.status, result.threshold) == ("pass", 0.85)
        assert similarity("30 days from delivery", REPLY, threshold=0.99).status == "fail"

    def test_a_short_expectation_is_judged_as_a_reply(self):
        assert_short_answers("semantic_similarity")

    @pytest.mark.parametrize(("rating", "exit_code"), [(5, 0), (1, 1)])
    def test_the_judge_confirms_a_phrase_inside_a_longer_answer(self, project, gemini, rating, exit_code):
        gemini.replies = [ratings(rating)]
        cases = suite("{semantic_similarity: Paris}", said="Ask someone in Paris.")
        for tape in ("--record", "--replay"):
            project.eval(AGENT, cases, *JUDGE, tape, "tape").expect(exit_code)

    @pytest.mark.parametrize(
        ("more", "status"),
        [
            ("To remove the item from your cart, tap X.", "pass"),
            ("The item can be removed from your cart.", "pass"),
            ("The item was removed from your cart.", "fail"),
            ("Sorry, the item was not added to your cart.", "fail"),
        ],
    )
    def test_an_opposite_word_elsewhere_counts_only_if_it_takes_the_claim_back(self, more, status):
        expected = "The item was added to your cart."
        assert similarity(expected, f"{expected} {more}").status == status

    def test_only_the_same_words_reach_a_threshold_of_one(self):
        assert similarity("March 3", "March 3.", threshold=1).status == "pass"
        assert similarity("March 3", "It is on the 3rd of March.", threshold=1).status == "fail"

    def test_spanish_in_capitals_is_not_judged(self):
        assert similarity("SU PEDIDO HA SIDO ENVIADO.", "SU PEDIDO NO HA SIDO ENVIADO.").status == "error"

    def test_nothing_is_cut_at_the_token_limit(self, english):
        assert similarity("30 days from delivery", f"{FILLER} {REPLY}").status == "pass"
        assert similarity("30 days from delivery", FILLER).status == "fail"
        one, other = asyncio.run(english.embed([f"{FILLER} Yes.", f"{FILLER} Never."]))
        assert abs(one - other).max() > 0.01

    def test_only_the_guard_stops_a_close_contradiction(self):
        wrong = REPLY.replace("30", "31")
        assert similarity("30 days from delivery", wrong, guard=False).status == "pass"
        result = similarity("30 days from delivery", wrong)
        assert (result.status, result.score) == ("fail", 0)
        assert '31 days" where "30 days" is expected (cosine 0.' in result.reason

    def test_another_sentence_cannot_lend_its_number(self):
        answer = "The battery lasts 2 hours. It charges in 10 hours."
        assert similarity("The battery lasts 10 hours.", answer).status == "fail"

    def test_the_same_text_reaches_a_threshold_of_one(self):
        assert similarity(REPLY, REPLY, threshold=1).status == "pass"

    @pytest.mark.parametrize("answer", ["", " \n", "***", "?", "The weather is fine.", "\ud800"])
    def test_an_answer_that_says_nothing_of_it_fails(self, answer):
        assert similarity("Your order has shipped.", answer).status == "fail"

    @pytest.mark.parametrize("guard", [True, False])
    def test_the_english_model_cannot_judge_japanese(self, guard):
        result = similarity(IN_STOCK, NOT_IN_STOCK, guard=guard)
        assert result.status == "error"
        assert "reads only English" in result.reason

    def test_eval_type_from_the_command_line(self, project):
        case = "  - {{id: {}, input: {}, expected: Your order has shipped., eval_type: semantic_similarity}}\n"
        cases = case.format("same", "Your order was shipped.") + case.format("not", "Your order has not shipped.")
        outcome = project.eval(AGENT, f"cases:\n{cases}").expect(1, "the opposite of")
        assert outcome.statuses == {"same": "pass", "not": "fail"}

    def test_a_model_folder_beside_the_suite(self, project):
        files = model_files.ModelFiles(embedding.DEFAULT_MODEL)
        (folder := project.path / "evals" / "mini").mkdir(parents=True)
        for name in ("config.json", "tokenizer.json", "onnx/model.onnx"):
            (folder / Path(name).name).symlink_to(files.require(name))
        check = "{semantic_similarity: {value: Your order has shipped., model: mini}}"
        project.run("eval", project.agent(AGENT), project.write("evals/suite.yaml", suite(check))).expect(0)

    def test_it_runs_beside_the_eval_extra(self, project, stock_python):
        file = project.write("suite.yaml", suite("{semantic_similarity: Your order has shipped.}"))
        project.spawn("eval", project.agent(AGENT), file, python=stock_python).expect(0)


def test_the_multilingual_model(multilingual):
    settings = Request(embedding_model="multilingual")
    assert similarity(IN_STOCK, NOT_IN_STOCK, settings).status == "error"
    assert similarity(IN_STOCK, IN_STOCK, settings).status == "error"
    shipped = "Ihre Bestellung wurde versandt."
    assert similarity(shipped, "Ihre Bestellung wurde verschickt.", settings, guard=False).status == "pass"
    assert similarity(shipped, "Das Wetter ist heute schön.", settings, guard=False).status == "fail"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Les Misérables is in stock in Los Angeles.", True),
        ("We have 三体 in stock at the shop.", True),
        ("Order shipped", True),
        ("The café is open.", True),
        ("Dune の在庫がありません", False),
        ("YOUR ORDER HAS NOT SHIPPED.", True),
        ("5 PM EST, LOS ANGELES", True),
        ("Ludwig Mies van der Rohe", True),
        ("α-helix, 10 μm", True),
        ("sudo apt-get install nginx", True),
        ("lamina propria mucosae", True),
        ("SU PEDIDO NO HA SIDO ENVIADO.", False),
        ("Commande annulée", False),
        ("Kifurushi chako bado hakijatumwa kwa sababu ya mvua.", False),
        ("Заказ не отправлен", False),
        ("Das Buch ist nicht in Leeds.", False),
        ("Su pedido no ha sido enviado.", False),
        ("Votre commande n'est pas expédiée.", False),
    ],
)
def test_telling_english(text, expected):
    assert is_english(text) is expected


@pytest.mark.parametrize("change", [str, str.upper])
def test_telling_english_in_real_replies(change):
    # A word or two, such as "Non.", is too little to tell by.
    rows = [row for row in real_text("languages") if len(row["answer"]) > 20]
    assert [row["answer"][:80] for row in rows if is_english(change(row["answer"])) != row["label"]] == []


@pytest.mark.parametrize(
    ("files", "flag", "message"),
    [
        ({}, "./absent", "there is no model folder './absent'"),
        ({"config.json": "{}"}, "mine", "cannot get tokenizer.json of the model 'mine': the folder has no such file"),
        ({"config.json": "{"}, "mine", "cannot load the model 'mine'"),
        ({}, "gemini-embedding-001", "has no API key or credentials"),
    ],
)
def test_a_model_that_will_not_load_stops_the_run_early(project, files, flag, message):
    for name, content in files.items():
        project.write(f"mine/{name}", content)
    project.eval(AGENT, suite("{semantic_similarity: Shipped}"), "--embedding-model", flag).expect(2, message)
    assert not project.requests


def test_a_failed_download_says_why(project):
    os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(project.path / "empty"))
    file = project.write("suite.yaml", suite("{semantic_similarity: Shipped}"))
    project.spawn("eval", project.agent(AGENT), file).expect(2, "the download failed", "HF_HUB_OFFLINE")


@pytest.fixture
def hub_copy(project, english):
    """The default model's files in an offline cache of their own, as the newest commit of a model of any name."""
    source = model_files.ModelFiles(embedding.DEFAULT_MODEL).require("config.json").parent
    os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(project.path / "hub"))

    def copy(name):
        folder = f"hub/models--{name.replace('/', '--')}"
        project.write(f"{folder}/refs/main", "a" * 40)
        shutil.copytree(source, project.path / folder / "snapshots" / ("a" * 40))
        return folder

    return copy


def test_the_default_model_is_pinned(project, hub_copy):
    hub_copy(embedding.DEFAULT_MODEL)
    file = project.write("suite.yaml", suite("{semantic_similarity: Shipped}"))
    project.spawn("eval", project.agent(AGENT), file).expect(2, "the download failed")


def test_pooling_is_never_guessed(project, hub_copy):
    folder = hub_copy("them/model")
    file = project.write("suite.yaml", "[{input: It shipped, checks: [{semantic_similarity: It shipped}]}]")
    command = ("eval", project.agent(AGENT), file, "--embedding-model")
    project.spawn(*command, "them/model").expect(2, "1_Pooling/config.json", "the download failed")
    project.write(f"{folder}/.no_exist/{'a' * 40}/1_Pooling/config.json", "")  # as after a 404 from the Hub
    project.spawn(*command, "them/model").expect(0)
    project.write(f"{folder}/snapshots/{'a' * 40}/1_Pooling/config.json", {"pooling_mode_max_tokens": True})
    project.run(*command, f"{folder}/snapshots/{'a' * 40}").expect(2, "pools by max_tokens")


def embeddings(body):
    texts = [request["content"]["parts"][0]["text"] for request in body["requests"]]
    return 200, {"embeddings": [{"values": [1, 0] if "ship" in text else [0, 1]} for text in texts]}


def test_gemini_embeddings_are_retried_and_guarded(gemini):
    gemini.replies = [failure(429), embeddings]
    assert similarity("It shipped.", "We ship.", model="gemini-embedding-001").status == "pass"
    assert gemini.requests[1]["path"].endswith("/gemini-embedding-001:batchEmbedContents")
    assert similarity("It shipped.", "Hello.", model="gemini-embedding-001").status == "fail"
    assert "opposite" in similarity("It shipped.", "It never shipped.", model="gemini-embedding-001").reason


def test_an_undecided_verdict_on_remote_embeddings_replays(project, gemini):
    gemini.replies = [embeddings]
    cases = suite("{semantic_similarity: {value: ship, model: gemini-embedding-001}}", said="Ask about the ship.")
    for tape in ("--record", "--replay"):
        assert project.eval(AGENT, cases, "--stage", "commit", tape, "tape").case()["skip"] == "undecided"


@pytest.mark.parametrize(
    ("model", "task"), [("gemini-embedding-001", "SEMANTIC_SIMILARITY"), ("gemini-embedding-2", None)]
)
def test_a_task_type_goes_only_to_models_that_have_one(gemini, model, task):
    gemini.replies = [embeddings]
    assert similarity("It shipped.", "We ship.", model=model).status == "pass"
    assert {request.get("taskType") for request in gemini.requests[0]["body"]["requests"]} == {task}


@pytest.mark.parametrize("reply", [failure(503), (200, {"embeddings": [{"values": [1, 0]}]})])
def test_missing_gemini_embeddings_are_an_error(gemini, reply):
    gemini.replies = [reply]
    result = similarity("It shipped.", "We ship.", model="gemini-embedding-001")
    assert result.status == "error"
    assert result.reason.startswith("the model gemini-embedding-001")


def test_entails(reader):
    # One test, so that only one worker process holds the model.
    def entails(expected, answer):
        result = verdict({"entails": expected}, answer)
        return result.status, result.reason

    shipped = "Your order has shipped."
    assert entails(shipped, "We sent out your order this morning.")[0] == "pass"
    assert entails(shipped, "Your order has not shipped.") == ("fail", f'the answer contradicts "{shipped}"')
    assert entails(f"{shipped} It is a gift.", shipped) == ("fail", 'the answer does not state "It is a gift."')
    assert entails(shipped, "")[0] == "fail"
    assert entails(shipped, f"{FILLER} {shipped}")[0] == "pass"
    assert entails(shipped, f"{shipped} {FILLER} Sorry, your order has not shipped.")[0] == "fail"
    assert entails(IN_STOCK, NOT_IN_STOCK)[0] == "error"
    assert_short_answers("entails")

    # The logits that transformers gives with torch: a padded text, and one long enough for logarithmic distances.
    premises = [shipped, "It has not shipped yet, sorry. " + "We sell 12 kinds of books and maps. " * 35]
    [(_, *inputs)] = batches([reader._tokenizer.encode(text, "The order is on its way.") for text in premises])
    logits = [0.2633, -0.948, 0.7852, 2.1004, -0.4876, -1.7358]
    assert reader._network(*inputs).ravel().tolist() == pytest.approx(logits, abs=1e-3)


def test_entails_says_what_to_install(project, monkeypatch):
    config = {"model_type": "deberta-v2", "hidden_act": "gelu", "norm_rel_ebd": "layer_norm", "share_att_key": True}
    config |= {"position_biased_input": False, "type_vocab_size": 0}
    project.write("mine/config.json", config | {"id2label": {"0": "contradiction", "1": "entailment"}})
    monkeypatch.setitem(sys.modules, "safetensors", None)
    assert importlib.util.find_spec("safetensors") is None
    project.eval(AGENT, suite("{entails: Shipped}"), "--nli-model", "mine").expect(2, "pip install 'adk-edd[nli]'")
    assert not project.requests


def test_entails_refuses_a_model_of_another_kind(project):
    project.write("mine/config.json", {"id2label": {"0": "negative", "1": "positive"}})
    project.eval(AGENT, suite("{entails: {value: Shipped, model: mine}}")).expect(2, "is not an NLI model")


@pytest.mark.parametrize(
    ("value", "answer", "score", "reason"),
    [
        (["refund", "30 days", "receipt", "label"], "Refunds take 30 days.", 0.5, 'lacks "receipt", "label"'),
        ("The order has shipped", "Orders ship today.", 1, ""),
        (["cat"], "See the category.", 0, 'lacks "cat"'),
        (["C++"], "It is written in C.", 0, 'lacks "C++"'),
        (["C#"], "See ABC#.", 0, 'lacks "C#"'),
        (["5"], "It is -5, −5, -$5, 25, 5.5, .5 or 5,000.", 0, 'lacks "5"'),
        (["3", "5", "3-5 days"], "It takes 3–5 days.", 1, ""),
        (["-5"], "It takes 3-5 days.", 0, 'lacks "-5"'),
        ("It is -5", "It is −5.", 1, ""),
        (["5", "1000"], "Fees:\n- $5.00 on $1,000", 1, ""),
        (["5個", "25"], "在庫は25個です", 0.5, 'lacks "5個"'),
        (["can't help", "SPRING 20", "is approved"], "I can’t help. SPRING\u00a020 is **approved**.", 1, ""),
        (["在庫", "注文"], IN_STOCK, 0.5, 'lacks "注文"'),
    ],
)
def test_keyword_recall(value, answer, score, reason):
    result = verdict({"keyword_recall": value}, answer)
    assert (result.score, result.status) == (score, "pass" if score == 1 else "fail")
    assert reason in result.reason


def test_keyword_recall_needs_a_keyword():
    with pytest.raises(InputError, match="found no keyword"):
        verdict({"keyword_recall": "it is the"})


def test_bleu():
    # Precisions 4/5, 3/4, 2/3 and 1/2, and no brevity penalty.
    assert verdict({"bleu": "a b c d e"}, "a b c d x").score == pytest.approx(0.2**0.25)
    assert verdict({"bleu": {"value": ["Other words", "It shipped"], "threshold": 1}}, "It shipped").status == "pass"
    assert verdict({"bleu": "it shipped"}, "IT SHIPPED").status == "fail"
    assert verdict({"bleu": {"value": "it shipped", "ignore_case": True}}, "IT SHIPPED").status == "pass"
    assert verdict({"bleu": "It shipped"}, "").status == "fail"


def test_a_suite_with_no_semantic_check_imports_no_model_library(project):
    script = """
        import sys
        from adk_edd.cli import main
        try:
            main(["eval", "shop", "suite.yaml"])
        finally:
            libraries = {"onnxruntime", "tokenizers", "huggingface_hub", "safetensors", "sacrebleu", "torch"}
            print("imported:", sorted(libraries & sys.modules.keys()))
    """
    project.agent(AGENT)
    project.write("suite.yaml", suite("{contains: shipped}") + "    expected: Your order was shipped.\n")
    project.execute(sys.executable, project.write("run.py", script)).expect(0, "imported: []")
