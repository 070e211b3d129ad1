"""The messages of the events that we write ourselves, a sentence at a time."""

_BUDGET_STATES = {"nearly spent": "presque épuisé", "spent": "épuisé"}
_BUDGET_PERIODS = {"this hour": "cette heure-ci", "today": "aujourd’hui", "this month": "ce mois-ci"}

MESSAGES = {
    # Budgets
    **{
        "The budget “{name}” is " + state + ": {amount} of {amount_allowed} " + period + ".": (
            "Le budget « {name} » est " + french_state + " : {amount} sur {amount_allowed} " + french_period + "."
        )
        for state, french_state in _BUDGET_STATES.items()
        for period, french_period in _BUDGET_PERIODS.items()
    },
    "The gateway now refuses these calls.": "La passerelle refuse désormais ces appels.",
    "The budget was raised or removed.": "Le budget a été relevé ou supprimé.",
    # Heartbeats and watchdogs
    "No heartbeat for {age}; one is expected every {period}": (
        "Aucun battement depuis {age} ; intervalle attendu : {period}"
    ),
    "No sign of life for {age}": "Aucun signe de vie depuis {age}",
    "No sign of life for {age}; last step: {step}": "Aucun signe de vie depuis {age} ; dernière étape : {step}",
    # Other tools
    "Prometheus has stopped sending alerts, so none of its rules can be heard.": (
        "Prometheus n’envoie plus d’alertes : aucune de ses règles ne peut être entendue."
    ),
    "The rule “{name}” has no data.": "La règle « {name} » n’a pas de données.",
    "The query of the rule “{name}” fails.": "La requête de la règle « {name} » échoue.",
    "n8n stopped during this run, perhaps for lack of memory": (
        "n8n s’est arrêté pendant cette exécution, peut-être faute de mémoire"
    ),
    "The model kept repeating itself, and Hermes stopped it.": "Le modèle se répétait sans fin, et Hermes l’a arrêté.",
    # Commands and jobs
    "exit code {number}": "code de sortie {number}",
    "exit code {number}: {said}": "code de sortie {number} : {said}",
    "exit code {number} — {said}": "code de sortie {number} — {said}",
    "killed by signal {number} ({name}){said}": "tué par le signal {number} ({name}){said}",
    "its output could not be written: {said}": "sa sortie n’a pas pu être écrite : {said}",
    "The job's process was killed, perhaps for lack of memory": (
        "Le processus de la tâche a été tué, peut-être faute de mémoire"
    ),
    # Hermes
    "Frozen for {number} s": "Figé depuis {number} s",
    "Frozen for {number} s in the tool {tool}": "Figé depuis {number} s dans l’outil {tool}",
    "Frozen for {number} s, at iteration {iteration}": "Figé depuis {number} s, à l’itération {iteration}",
    "Frozen for {number} s in the tool {tool}, at iteration {iteration}": (
        "Figé depuis {number} s dans l’outil {tool}, à l’itération {iteration}"
    ),
    "A scheduled job failed.": "Une tâche planifiée a échoué.",
    "`hermes cron list` shows its error.": "`hermes cron list` affiche son erreur.",
    "Ollama runs the model with a context that is too small for Hermes's tools.": (
        "Ollama exécute le modèle avec un contexte trop petit pour les outils de Hermes."
    ),
    "The model kept calling a tool that does not exist.": "Le modèle n’a cessé d’appeler un outil qui n’existe pas.",
    "The agent used all of its iterations before it had finished.": (
        "L’agent a épuisé ses itérations avant d’avoir terminé."
    ),
    "Hermes stopped the agent, which kept calling a tool without progress.": (
        "Hermes a arrêté l’agent, qui appelait sans cesse un outil sans progresser."
    ),
    "An error inside Hermes ended the turn.": "Une erreur interne à Hermes a mis fin au tour.",
    "Its errors.log has the details.": "Les détails sont dans son errors.log.",
    "The turn ended after a tool had run, and the agent gave no answer.": (
        "Le tour s’est terminé après l’exécution d’un outil, sans réponse de l’agent."
    ),
    "The result of a scheduled job was not delivered.": "Le résultat d’une tâche planifiée n’a pas été remis.",
    "`hermes cron list` shows why.": "`hermes cron list` en donne la raison.",
    "An attachment of a scheduled job was not delivered.": "Une pièce jointe d’une tâche planifiée n’a pas été remise.",
    "The agent's answer was not delivered to its chat.": (
        "La réponse de l’agent n’a pas été remise dans sa conversation."
    ),
    "Hermes's scanner for prompt injection blocked a scheduled job.": (
        "Le détecteur d’injection de prompt de Hermes a bloqué une tâche planifiée."
    ),
    "The provider refused the credentials.": "Le fournisseur a refusé les identifiants.",
    "The provider refused the request.": "Le fournisseur a refusé la requête.",
    "The model or its safety filter refused to answer.": "Le modèle ou son filtre de sécurité a refusé de répondre.",
    "The request is too large for the model, and Hermes could not shorten it.": (
        "La requête est trop longue pour le modèle, et Hermes n’a pas pu la raccourcir."
    ),
    "The model kept sending empty replies.": "Le modèle n’a cessé d’envoyer des réponses vides.",
    "The model kept sending replies that Hermes could not use.": (
        "Le modèle n’a cessé d’envoyer des réponses inutilisables par Hermes."
    ),
    "The provider could not be reached.": "Le fournisseur est injoignable.",
    "The provider kept failing.": "Le fournisseur a échoué à chaque tentative.",
    "The account has no credit or quota left.": "Le compte n’a plus de crédit ou de quota.",
    "The provider kept limiting the rate of requests.": "Le fournisseur n’a cessé de limiter le débit des requêtes.",
    "The provider stopped answering.": "Le fournisseur a cessé de répondre.",
    "The provider refused a tool call that was cut.": "Le fournisseur a refusé un appel d’outil coupé.",
    "The call failed.": "L’appel a échoué.",
    "The prompt filled the context window.": "Le prompt a rempli la fenêtre de contexte.",
    "The reply was cut at the output limit (finish_reason=length).": (
        "La réponse a été coupée à la limite de sortie (finish_reason=length)."
    ),
    "A tool call was cut.": "Un appel d’outil a été coupé.",
    "A tool call was cut, and was not run.": "Un appel d’outil a été coupé, et n’a pas été exécuté.",
    "The reply was cut, and the agent gave up.": "La réponse a été coupée, et l’agent a abandonné.",
    "A tool's arguments could not be read, most likely because they were cut.": (
        "Les arguments d’un outil sont illisibles, sans doute parce qu’ils ont été coupés."
    ),
    # A reply that was cut
    "The reply was cut{cause}, {reason}.": "La réponse a été coupée{cause}, {reason}.",
    "The model was still thinking when it was cut{cause}, {reason}.": (
        "Le modèle réfléchissait encore quand il a été coupé{cause}, {reason}."
    ),
    "The arguments of the tool {tool} stop short{cause}.": "Les arguments de l’outil {tool} s’interrompent{cause}.",
    "The arguments of a tool call stop short.": "Les arguments d’un appel d’outil s’interrompent.",
    "the same request was cut {number} times{cause}.": "la même requête a été coupée {number} fois{cause}.",
    " in the call to {tool}": " dans l’appel à {tool}",
    " at {tokens} tokens": " à {tokens} jetons",
    " in the call to {tool} at {tokens} tokens": " dans l’appel à {tool} à {tokens} jetons",
    ", in the call to {tool}": ", dans l’appel à {tool}",
    ", at {tokens} tokens": ", à {tokens} jetons",
    ", in the call to {tool}, at {tokens} tokens": ", dans l’appel à {tool}, à {tokens} jetons",
    "by the output limit (finish_reason={name})": "par la limite de sortie (finish_reason={name})",
    "having used all of max_tokens": "après avoir épuisé max_tokens",
    "The same request would be cut again: write the output in parts.": (
        "La même requête serait de nouveau coupée : écrivez la sortie en plusieurs parties."
    ),
    "Write the output in parts.": "Écrivez la sortie en plusieurs parties.",
    "Raise max_tokens, or lower the reasoning effort.": "Augmentez max_tokens, ou réduisez l’effort de raisonnement.",
    # Other failed calls
    "The model refused to answer.": "Le modèle a refusé de répondre.",
    "The stream stopped before its end.": "Le flux s’est arrêté avant sa fin.",
    "The stream stopped before any content.": "Le flux s’est arrêté avant tout contenu.",
    "The context window is full (finish_reason={name}).": "La fenêtre de contexte est pleine (finish_reason={name}).",
    "Shorten the conversation.": "Raccourcissez la conversation.",
    "The provider's filter stopped the reply (finish_reason={name}).": (
        "Le filtre du fournisseur a arrêté la réponse (finish_reason={name})."
    ),
    "The provider could not finish the reply (finish_reason={name}).": (
        "Le fournisseur n’a pas pu terminer la réponse (finish_reason={name})."
    ),
    "The arguments of the tool {tool} are not valid JSON.": (
        "Les arguments de l’outil {tool} ne sont pas du JSON valide."
    ),
    "A tool call has no name.": "Un appel d’outil n’a pas de nom.",
    "The reply is not valid JSON.": "La réponse n’est pas du JSON valide.",
    "The reply is not valid JSON: {said}": "La réponse n’est pas du JSON valide : {said}",
    "The reply says that it calls a tool, and has no call.": (
        "La réponse annonce un appel d’outil, et n’en contient aucun."
    ),
    "A tool call came as text, so no tool was run.": (
        "Un appel d’outil est arrivé sous forme de texte : aucun outil n’a été exécuté."
    ),
    "Check the server's tool parser.": "Vérifiez l’analyseur d’outils du serveur.",
    "The reply has only reasoning, and no answer.": "La réponse ne contient que du raisonnement.",
    "The reply has no text and no tool call.": "La réponse n’a ni texte ni appel d’outil.",
    "The reply has no choices.": "La réponse ne contient aucun élément dans choices.",
    "The reply is larger than {number} MiB.": "La réponse dépasse {number} Mio.",
    "An error, unexplained": "Une erreur, sans explication",
    "HTTP {number}, with no reason given": "HTTP {number}, sans motif",
    "HTTP {number}, on a path whose replies are not read.": (
        "HTTP {number}, sur un chemin dont les réponses ne sont pas lues."
    ),
    "The server redirects (HTTP {number}).": "Le serveur redirige (HTTP {number}).",
    "Put the final address in base_url.": "Mettez l’adresse finale dans base_url.",
    "base_url must start with https:// or http://.": "base_url doit commencer par https:// ou http://.",
    "The API key holds characters that no key has.": "La clé d’API contient des caractères qu’aucune clé ne contient.",
    "The request could not be made: {said}": "La requête n’a pas pu être faite : {said}",
    "The provider could not be reached: {said}": "Le fournisseur est injoignable : {said}",
    "The provider could not be reached ({said}).": "Le fournisseur est injoignable ({said}).",
    "No complete reply came before the timeout.": "Aucune réponse complète n’est arrivée dans le délai.",
    "No complete reply came before the deadline.": "Aucune réponse complète n’est arrivée avant l’échéance.",
    "The client gave up after {number} s without a reply.": "Le client a abandonné après {number} s sans réponse.",
    "The client hung up before the reply.": "Le client a raccroché avant la réponse.",
    "The review refused the document.": "La relecture a refusé le document.",
    "A part failed its check {number} times.": "Une partie a échoué {number} fois à sa vérification.",
}
