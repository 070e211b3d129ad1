"""Why an event went where it did, and why a command, a form or a sender's request was refused."""

_REFUSED_IDS = {
    "{id} has already ended": "{id} est déjà terminé",
    "there is no incident {id}": "l’incident {id} n’existe pas",
    "there is no incident {id}. `notif-router incidents` lists them.": (
        "l’incident {id} n’existe pas. `notif-router incidents` les liste."
    ),
    "{id} is pending, so there is nothing to acknowledge": (
        "{id} est sous son seuil : il n’y a rien à prendre en charge"
    ),
    "{id} is acknowledged, so there is nothing to acknowledge": "{id} est déjà pris en charge",
    "{id} is resolved, so there is nothing to acknowledge": "{id} est résolu : il n’y a rien à prendre en charge",
    "{id} ended by itself or was never posted, so it cannot be reopened": (
        "{id} s’est terminé seul ou n’a jamais été publié : il ne peut pas être rouvert"
    ),
    "{id} now fails only in places that no post has named yet, so it stays open": (
        "{id} n’échoue plus que là où aucun message ne l’a encore signalé : il reste ouvert"
    ),
    "{id} is over, so there is nothing to silence": "{id} est terminé : il n’y a rien à mettre en silence",
}

REASONS = {
    # Routes
    "ends the search": "termine la recherche",
    "the search continues": "la recherche continue",
    "drops it": "écarte l’événement",
    'not tried, since "{route}" ended the search': 'non essayée, car "{route}" a terminé la recherche',
    "{key} is missing, and it wants {wanted}": "{key} est absent, alors qu’elle attend {wanted}",
    '{key} is "{found}", and it wants {wanted}': '{key} vaut "{found}", alors qu’elle attend {wanted}',
    'the route "{route}" names this channel': 'la route "{route}" nomme ce canal',
    'no matching route names a channel, and "events" names this one for {event}': (
        'aucune route retenue ne nomme de canal, et "events" nomme celui-ci pour {event}'
    ),
    'neither a matching route nor the event names a channel, so it is the one in "defaults"': (
        'ni une route retenue ni l’événement ne nomme de canal : c’est donc celui de "defaults"'
    ),
    "the routing file names no channel for it, so it is the built-in default": (
        "le fichier de routage ne lui donne aucun canal : c’est donc le canal par défaut"
    ),
    "it comes from a manual run (rule E6)": "il vient d’une exécution manuelle (règle E6)",
    "the workflow that failed is part of the delivery chain, and posting it could loop (rule E5)": (
        "le workflow en échec fait partie de la chaîne d’envoi, et le publier pourrait créer une boucle (règle E5)"
    ),
    "this process delivers alerts, and a failure here must never become one (rule E5)": (
        "ce processus envoie les alertes, et un échec ici ne doit jamais en devenir une (règle E5)"
    ),
    # Outcomes
    "digest at {count} events": "rappel à {count} événements",
    "below its threshold": "sous son seuil",
    'held by "inhibit"': 'retenu par "inhibit"',
    'dropped by the route "{route}"': 'écarté par la route "{route}"',
    "quiet hours": "les heures calmes",
    "silence {id}, by {author}": "le silence {id}, de {author}",
    "inhibit, while {id} is live ({about})": "inhibit, tant que {id} est en cours ({about})",
    "the failure has happened again since": "la panne s’est reproduite depuis",
    "no live incident has this fingerprint": "aucun incident en cours n’a cette empreinte",
    "no live incident has this source, this event and these fields": (
        "aucun incident en cours n’a cette source, cet événement et ces champs"
    ),
    "its failures had too many different fields to tell whether all are over, so it stays open": (
        "ses échecs avaient trop de champs différents pour savoir si tous sont terminés : il reste ouvert"
    ),
    "it was sent before its recovery": "il a été envoyé avant son rétablissement",
    "it still fails for other sources or other fields": "il échoue encore pour d’autres sources ou d’autres champs",
    "too many incidents are open, so unlike faults share this one": (
        "trop d’incidents sont ouverts : des pannes différentes partagent celui-ci"
    ),
    "too many incidents are open, so it is posted without one": (
        "trop d’incidents sont ouverts : il est publié sans incident"
    ),
    # Commands and forms
    "{cause}. It was done for the {count} other ids.": (
        "{cause}. Cela a été fait pour les autres identifiants ({count})."
    ),
    "there are already {count} silences. Expire one first.": "il y a déjà {count} silences. Levez-en un d’abord.",
    "no route worker answered, so the request was withdrawn. See `notif-router status`.": (
        "aucun processus route n’a répondu : la demande a été retirée. Voir `notif-router status`."
    ),
    "nothing dead has the id {id}. `notif-router dead` lists what is.": (
        "aucun abandon n’a l’identifiant {id}. `notif-router dead` les liste."
    ),
    "{id} was set aside, since it cannot be read. See `notif-router dead`.": (
        "{id} a été mis de côté, car il est illisible. Voir `notif-router dead`."
    ),
    "no event or incident has the id {id}. Use the id in a receipt or in a post's footer; history keeps 7 days "
    "or 200,000 events.": (
        "aucun événement ni incident n’a l’identifiant {id}. Utilisez celui d’un reçu ou du pied d’un message ; "
        "l’historique garde 7 jours ou 200\u202f000 événements."
    ),
    "no routing file is in force yet. Start `notif-router up`.": (
        "aucun fichier de routage n’est encore en vigueur. Lancez `notif-router up`."
    ),
    "there is no silence {id}. `notif-router silence list` lists them.": (
        "le silence {id} n’existe pas. `notif-router silence list` les liste."
    ),
    'it is not a workflow export: it has no "nodes"': 'ce n’est pas un export de workflow : il n’a pas de "nodes"',
    "there is no workflow export in {paths}": "il n’y a aucun export de workflow dans {paths}",
    "line {line}, column {column}: {cause}": "ligne {line}, colonne {column} : {cause}",
    "{event} is not an event that can be read": "{event} n’est pas un événement lisible",
    "The fields are not valid JSON: see line {line}, column {column}.": (
        "Les champs ne sont pas du JSON valide : voir ligne {line}, colonne {column}."
    ),
    "Write fields as key=value, one a line, or as a JSON object.": (
        "Écrivez clé=valeur sur chaque ligne, ou un objet JSON."
    ),
    "give a matcher such as source=hermes-perso. event=* holds all.": (
        "donnez un critère tel que source=hermes-perso. event=* retient tout."
    ),
    "give a matcher such as source=hermes-perso, or one incident. event='*' holds all.": (
        "donnez un critère tel que source=hermes-perso, ou un incident. event='*' retient tout."
    ),
    'write a matcher as key=value, or with != ~ >= <=, not "{matcher}"': (
        'écrivez un critère sous la forme clé=valeur, ou avec != ~ >= <=, et non "{matcher}"'
    ),
    "{key} is given twice. For either of two, write '{example}'.": (
        "{key} est donné deux fois. Pour l’un ou l’autre, écrivez '{example}'."
    ),
    "the matcher {matcher} is not valid: {cause}": "le critère {matcher} est invalide : {cause}",
    'expected a duration above zero and under a year, such as "90s", "5m" or "1h30m"': (
        'il faut une durée supérieure à zéro et inférieure à un an, comme "90s", "5m" ou "1h30m"'
    ),
    # Senders
    "item {index}: {cause}": "élément {index} : {cause}",
    "expected a JSON object": "il faut un objet JSON",
    '"event" must be its name, such as "llm_error"': '"event" doit être son nom, comme "llm_error"',
    '"fields" must be an object': '"fields" doit être un objet',
    '"model" must be text, and "success" true or false': '"model" doit être du texte, et "success" true ou false',
    "no channel is named": "aucun canal n’est nommé",
    "the text is empty": "le texte est vide",
    'the event has no name: pass one such as "llm_error"': (
        'l’événement n’a pas de nom : donnez-en un, comme "llm_error"'
    ),
    "expected a dict of emit's arguments, not {type}": "il faut un dict des arguments d’emit, et non {type}",
    "the event could not be read ({error})": "l’événement n’a pas pu être lu ({error})",
    "a request holds {count} alerts at most": "une requête contient au plus {count} alertes",
    "a request holds {size} MiB at most": "une requête contient au plus {size} Mio",
    "a request holds {size} MiB at most, once unpacked": (
        "une requête contient au plus {size} Mio, une fois décompressée"
    ),
    "the body did not arrive": "le corps de la requête n’est pas arrivé",
    "the body cannot be unpacked: {cause}": "le corps de la requête ne peut pas être décompressé : {cause}",
    "its Content-Encoding is none of gzip, deflate, br and zstd": (
        "son Content-Encoding n’est ni gzip, ni deflate, ni br, ni zstd"
    ),
    "it is not valid {encoding}": "ce n’est pas du {encoding} valide",
    "it is too large once unpacked": "il est trop gros une fois décompressé",
    "this route takes {name}, not the other token": "cette route demande {name}, et non l’autre jeton",
    "send the header `Authorization: Bearer` with {name}": "envoyez l’en-tête `Authorization: Bearer` avec {name}",
    "the signature is missing or wrong. Hermes's `secret_env` must hold {name}.": (
        "la signature est absente ou fausse. Le `secret_env` de Hermes doit contenir {name}."
    ),
    "this button's context is not one that we signed": "le contexte de ce bouton n’a pas été signé par nous",
    "there is no such route": "cette route n’existe pas",
    "notif-router failed. Its log has the cause.": "notif-router a échoué. La cause est dans son journal.",
    "the key is not this source's. `notif-router connect` prints the current address.": (
        "la clé n’est pas celle de cette source. `notif-router connect` affiche l’adresse actuelle."
    ),
    "the kind of sender is none of {kinds}": "le type d’émetteur n’est aucun de ceux-ci : {kinds}",
    "a source may send {count} requests a minute": "une source peut envoyer {count} requêtes par minute",
    "these records are of a later format. Upgrade the router.": (
        "ces enregistrements sont d’un format plus récent. Mettez le routeur à jour."
    ),
    'expected the body of a webhook of {tool}: it has a list "alerts"': (
        'il faut le corps d’un webhook de {tool} : il a une liste "alerts"'
    ),
    'alert {index} has no "labels"': 'l’alerte {index} n’a pas de "labels"',
    "this is from Grafana's legacy alerting. Use a contact point, which Grafana 8 and later have.": (
        "cela vient des anciennes alertes de Grafana. Utilisez un point de contact, disponible depuis Grafana 8."
    ),
    "an item of the envelope is not as long as its header says": (
        "un élément de l’enveloppe n’a pas la longueur annoncée par son en-tête"
    ),
    "expected the envelope of a Sentry SDK: each of its headers and events is a JSON object": (
        "il faut l’enveloppe d’un SDK Sentry : chacun de ses en-têtes et événements est un objet JSON"
    ),
    'a check-in has no "monitor_slug"': 'un check-in n’a pas de "monitor_slug"',
    'expected a message for Slack or Mattermost: it has "text", "attachments" or "blocks"': (
        'il faut un message pour Slack ou Mattermost : il a "text", "attachments" ou "blocks"'
    ),
    '"heartbeat.status" must be 0 for down or 1 for up': (
        '"heartbeat.status" doit valoir 0 (en panne) ou 1 (en service)'
    ),
    'expected the body of a webhook of Uptime Kuma: it has "msg", "heartbeat" and "monitor"': (
        'il faut le corps d’un webhook d’Uptime Kuma : il a "msg", "heartbeat" et "monitor"'
    ),
    "Nothing is posted: {reason}.": "Rien n’est publié : {reason}.",
    **_REFUSED_IDS,
    # A command that names several ids gives their refusals one after another.
    **{f"{english}; {{cause}}": f"{french} ; {{cause}}" for english, french in _REFUSED_IDS.items()},
}
