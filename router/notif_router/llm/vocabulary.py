"""The words in which providers write their errors. That a prompt has one of them too gives nothing away."""

_GRAMMAR = """
a about above across after again against ago all already also an and another any are as at be because been before being
below between both but by can cannot could did didn do does doesn don down due during each either else few for from had
has hasn have here how however if in instead into is isn it its itself just later least less many more most much must
neither never next no none nor not now of off on once one only or other our out over own per please same shortly should
since so some soon still such than that the their them then there these they this those through to too two under unless
until up us ve very via was wasn we were what when where whether which while who why with within without won would yet
you your
au aucun aucune avec ce cette dans de des du en est et la le les ne ou par pas plus pour que qui sur trop un une votre
"""
_FAULTS = """
abort aborted bad banned blocked busy cancelled canceled closed conflict corrupt crashed declined denied depleted
deprecated deactivated disabled disconnected dropped duplicate empty error errors exceed exceeded exceeding exceeds
exception exhausted expired fail failed failure fault filtered flagged forbidden illegal inappropriate incompatible
incomplete incorrect insufficient interrupted invalid issue malformed mismatch missing occurred overflow overloaded
problem prohibited refused rejected reset restricted retired revoked suspended terminated throttled timed timeout
triggered truncated unable unauthenticated unauthorized unavailable unexpected unknown unprocessable unreachable
unrecognized unsafe unsupported unterminated violated violates violation wrong
erreur echec invalide insuffisant depasse refuse solde requete
"""
_THINGS = """
access account address agent api app argument arguments array assistant audio auth authentication authorization balance
base batch billing body boolean budget bytes cache call calls cap capacity category characters chat choice client code
com completion completions concurrency concurrent config configuration connection console content context conversation
cost country credential credentials credit credits data day days deadline default demand deployment detail details docs
document documentation embedding endpoint engine enum field fields file files filter filtering format function
functions funds gateway guardrail guardrails guidelines header headers help host hour hours html http https id image
images index information input inputs instructions integer item items json key keys length level limit limits line list
load management memory message messages metadata method metric min minute minutes mode model models moderation month ms
name network null number object operation option org organization output param parameter parameters part parts
payload payment permission permissions pii plan platform policies policy port position processing project prompt prompts
properties property provider providers proxy quota range rate reason reasoning region reply request requests resource
resources response result results retries role route rpd rpm safety schema second seconds security sequence server
service services session settings size source spend spending status stream streaming string subscription support syntax
system tag team temperature territory text thinking tier time token tokens tool tools top total tpd tpm traffic type
upstream url usage usd user validation value values version window workspace
anthropic azure bedrock cloudflare cohere deepseek gemini google gpt groq litellm llama llm mistral ollama openai
openrouter qwen vertex vllm
"""
_DEEDS = """
accept accepted active add afford allow allowed alternate appear available buy check complete configured connect contact
contain contained contains continue create current currently daily detected enable enabled encountered enough ensure
exist exists expect expected experiencing extra find finish first follow followed following found free generate
generated get given go got greater high higher hit include increase internal large larger last learn loaded loading
longer low lower made make match maximum minimum modify monthly need needs new parse parsing permitted possible
potentially process provide provided purchase reach reached read received recharge reduce remaining remove requested
require required requires respond resulted retry return returned review run running see send sensitive sent set short
shorter slow small specified start stop supported supports sure temporarily temporary try trying update upgrade use used
uses using valid verify visit wait
"""
WORDS = frozenset(f"{_GRAMMAR} {_FAULTS} {_THINGS} {_DEEDS}".split())
# With a capital, these are people.
ALSO_NAMES = frozenset(("max", "may", "will", "long", "claude", "page", "block"))
# In scripts that put no space between words.
PHRASES = (
    "余额不足",
    "额度",
    "请求",
    "模型",
    "错误",
    "失败",
    "敏感",
    "内容",
    "限制",
    "稍后",
    "重试",
    "充值",
    "账户",
    "无效",
)
