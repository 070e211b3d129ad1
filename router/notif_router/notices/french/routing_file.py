"""The routing file's errors and warnings."""

_EXPECTED = {
    "a value": "une valeur",
    "a key or }": "une clé ou une accolade fermante",
    '":" after the key': '":" après la clé',
    "a comma or }": "une virgule ou une accolade fermante",
    "a comma or ]": "une virgule ou un crochet fermant",
}

_UNREADABLE = {
    "No such file or directory. `notif-router init` writes one.": (
        "Ce fichier n’existe pas. `notif-router init` en écrit un."
    ),
    "larger than 2 MiB. Is it the routing file?": "plus de 2 Mio. Est-ce bien le fichier de routage ?",
    "the file is empty": "le fichier est vide",
    "there is more text after the end. Is there one } too many?": (
        "il reste du texte après la fin. Y a-t-il une accolade fermante de trop ?"
    ),
    "this comment is never closed with */": "ce commentaire n’est jamais fermé par */",
    "this is a Markdown fence. Remove the ``` lines around the JSON.": (
        "ceci est un bloc de code Markdown. Retirez les lignes ``` autour du JSON."
    ),
    "nested too deeply": "imbrication trop profonde",
    "{word} is not a number that can be used": "{word} n’est pas un nombre utilisable",
    "text needs quotes around it": "le texte doit être entre guillemets",
    "this text has no closing quote on its line": "ce texte n’a pas de guillemet fermant sur sa ligne",
    "duplicate key, first given on line {line}. Keep one.": (
        "clé en double, déjà donnée à la ligne {line}. N’en gardez qu’une."
    ),
    "it is not a routing table": "ce n’est pas une table de routage",
    **{
        f"expected {english}, found {{found}}": f"il faut {french}, et non {{found}}"
        for english, french in _EXPECTED.items()
    },
    **{
        f"expected {english}, but the file ends. Was it saved whole?": (
            f"il faut {french}, mais le fichier se termine. A-t-il été enregistré en entier ?"
        )
        for english, french in _EXPECTED.items()
    },
}

ROUTING_FILE = {
    # A problem with its place. The place is left as editors read it.
    "{place}  {key}: {cause}": "{place}  {key}: {cause}",
    # Hints, which end another sentence
    ' Did you mean "{name}"?': ' Vouliez-vous dire "{name}" ?',
    " Known: {names}.": " Noms connus : {names}.",
    " Use {names}.": " Utilisez {names}.",
    ' Use a name such as "Europe/Paris".': ' Utilisez un nom comme "Europe/Paris".',
    " To reach inside a field, use dots in the key.": (
        " Pour atteindre l’intérieur d’un champ, mettez des points dans la clé."
    ),
    # Keys and values
    "this key is needed": "cette clé est obligatoire",
    "expected an object: { … }": "il faut un objet : { … }",
    "{place}  expected an object: { … }": "{place}  il faut un objet : {{ … }}",
    "expected a list: [ … ]": "il faut une liste : [ … ]",
    "expected text, in quotes": "il faut du texte, entre guillemets",
    "this may not be empty": "ceci ne peut pas être vide",
    "expected true or false": "il faut true ou false",
    "expected a number": "il faut un nombre",
    "expected a number, such as 0.5": "il faut un nombre, comme 0.5",
    "expected a whole number": "il faut un nombre entier",
    "expected a value greater than {bound}": "il faut une valeur supérieure à {bound}",
    "expected a value greater than or equal to {bound}": "il faut une valeur supérieure ou égale à {bound}",
    "expected a value less than {bound}": "il faut une valeur inférieure à {bound}",
    "expected a value less than or equal to {bound}": "il faut une valeur inférieure ou égale à {bound}",
    "expected a value '{some}' or '{last}'": "il faut la valeur '{some}' ou '{last}'",
    "unknown key.{mend}": "clé inconnue.{mend}",
    "unknown column.{mend}": "colonne inconnue.{mend}",
    "unknown time zone.{mend}": "fuseau horaire inconnu.{mend}",
    "unknown severity.{mend}": "gravité inconnue.{mend}",
    "unknown language.{mend}": "langue inconnue.{mend}",
    "unknown period.{mend}": "période inconnue.{mend}",
    "unknown day.{mend}": "jour inconnu.{mend}",
    'expected a channel\'s name. A webhook goes under "channels", as its "webhook_url".': (
        'il faut le nom d’un canal. Un webhook se met sous "channels", dans son "webhook_url".'
    ),
    'write several channels as a list: ["ops", "system-errors"]': (
        'écrivez plusieurs canaux sous forme de liste : ["ops", "system-errors"]'
    ),
    "expected the name in the channel's URL, not its display name.{mend}": (
        "il faut le nom qui figure dans l’URL du canal, et non son nom affiché.{mend}"
    ),
    'expected names such as "@channel" or "@alice @bob"': 'il faut des noms comme "@channel" ou "@alice @bob"',
    "write a variable as ${NAME}": "écrivez une variable sous la forme ${NAME}",
    "expected an address that starts with https:// or http://, or ${NAME}": (
        "il faut une adresse qui commence par https:// ou http://, ou ${NAME}"
    ),
    "expected a URL of Apprise's, such as ntfys://host/topic, or ${NAME}": (
        "il faut une URL d’Apprise, comme ntfys://host/topic, ou ${NAME}"
    ),
    'name at least one channel. To discard events, use a route with "drop": true.': (
        'nommez au moins un canal. Pour écarter des événements, utilisez une route avec "drop": true.'
    ),
    'a step repeats once a second at most. Write a time such as "30m".': (
        'une étape se répète au plus une fois par seconde. Écrivez une durée comme "30m".'
    ),
    "a rule has {count} steps at most": "une règle a au plus {count} étapes",
    'any incident would hold the others. Name the cause, as in {"event": "db_down"}.': (
        'n’importe quel incident retiendrait les autres. Nommez la cause, comme dans {"event": "db_down"}.'
    ),
    "this release reads version 1. Upgrade notif-router, or write 1.": (
        "cette version de notif-router lit la version 1. Mettez-le à jour, ou écrivez 1."
    ),
    'a step needs a "mention", a "channel", or both': 'une étape a besoin de "mention", de "channel", ou des deux',
    'give either "webhook_url", or "url" and "token" for a bot, or "apprise_url", or "json_url"': (
        'donnez soit "webhook_url", soit "url" et "token" pour un bot, soit "apprise_url", soit "json_url"'
    ),
    '"apprise_url" is empty. Give a URL, or remove the key.': (
        '"apprise_url" est vide. Donnez une URL, ou retirez la clé.'
    ),
    '"secret" signs what is sent to "json_url", which this channel does not have': (
        '"secret" signe ce qui est envoyé à "json_url", que ce canal n’a pas'
    ),
    'give either "docker" or "file"': 'donnez soit "docker", soit "file"',
    "an upstream's name is part of a URL. Use letters, digits, dots and dashes.": (
        "le nom d’un fournisseur fait partie d’une URL. Utilisez des lettres, des chiffres, des points et des tirets."
    ),
    "a base URL has no query and no password. The gateway passes on the caller's key.": (
        "une URL de base n’a ni paramètres ni mot de passe. La passerelle transmet la clé de l’appelant."
    ),
    'a budget matches "source" and "model", not "{key}"': 'un budget porte sur "source" et "model", et non sur "{key}"',
    'give one of "cost", "tokens" and "calls"': 'donnez une seule clé parmi "cost", "tokens" et "calls"',
    'expected a time of day such as "07:00" or "22:30"': 'il faut une heure comme "07:00" ou "22:30"',
    'list each day: ["mon", "tue", "wed"]': 'listez chaque jour : ["lun", "mar", "mer"]',
    '"from" and "to" are the same. For whole days, give "days" alone.': (
        '"from" et "to" sont identiques. Pour des journées entières, ne donnez que "days".'
    ),
    # Matches
    "a regex is text, in quotes": "une expression régulière est du texte, entre guillemets",
    "bad pattern: JSON reads \\b as a backspace. Write \\\\b.": (
        "motif invalide : JSON lit \\b comme un retour arrière. Écrivez \\\\b."
    ),
    "bad pattern: {why}. {mend}": "motif invalide : {why}. {mend}",
    'Patterns have no look-around or back-references; {"not": …} may serve.': (
        'Les motifs n’ont ni assertions avant ou arrière, ni références arrière ; {"not": …} peut convenir.'
    ),
    "Put \\\\ before a character such as ( [ * + to mean the character itself.": (
        "Mettez \\\\ devant un caractère comme ( [ * + pour désigner le caractère lui-même."
    ),
    'null matches nothing. For a missing field, write {"exists": false}.': (
        'null ne correspond à rien. Pour un champ absent, écrivez {"exists": false}.'
    ),
    "expected one of {tests} between the braces": "il faut entre les accolades un test parmi {tests}",
    '"exists" takes true or false': '"exists" prend true ou false',
    '"{name}" takes a number or a severity': '"{name}" prend un nombre ou une gravité',
    'unknown test "{name}": there are {tests}.{mend}': 'test inconnu "{name}" : il existe {tests}.{mend}',
    # Templates
    "{operator} takes numbers": "{operator} prend des nombres",
    "the result is too long": "le résultat est trop long",
    'format takes a short pattern such as "%.2f"': 'format prend un motif court, comme "%.2f"',
    "it takes too long": "cela prend trop de temps",
    "the event has no field {name}": "l’événement n’a pas de champ {name}",
    'bad template: unknown name "{name}".{mend}': 'gabarit invalide : nom inconnu "{name}".{mend}',
    "bad template: {why}. A value is written {{ fields.name }}.": (
        "gabarit invalide : {why}. Une valeur s’écrit {{{{ fields.name }}}}."
    ),
    "bad template: it is nested too deeply": "gabarit invalide : son imbrication est trop profonde",
    "bad template: only {% if %} and {% for %} may be used": (
        "gabarit invalide : seuls {% if %} et {% for %} sont permis"
    ),
    "bad template: a loop may not hold another loop": "gabarit invalide : une boucle ne peut pas en contenir une autre",
    "bad template: ** may not be used": "gabarit invalide : ** n’est pas permis",
    'bad template: no filter "{name}".{mend}': 'gabarit invalide : le filtre "{name}" n’existe pas.{mend}',
    "bad template: only these methods may be called: {methods}": (
        "gabarit invalide : seules ces méthodes peuvent être appelées : {methods}"
    ),
    # The file as a whole
    "this route has no match, so it drops every event that reaches it": (
        'cette route n’a pas de "match" : elle écarte tout événement qui l’atteint'
    ),
    'a span with no "days", "from" or "to" is quiet all the time': (
        'une plage sans "days", "from" ni "to" est calme en permanence'
    ),
    "single braces are shown as they are. A value is written {{ message }}.": (
        "les accolades simples s’affichent telles quelles. Une valeur s’écrit {{ message }}."
    ),
    'this has no effect beside "fold": false': 'ceci est sans effet à côté de "fold": false',
    'only the gateway can stop a call, and the file has no "gateway"': (
        'seule la passerelle peut arrêter un appel, et le fichier n’a pas de "gateway"'
    ),
    'an event is declared by its exact name. Globs work in the "match" of a route.': (
        'un événement se déclare par son nom exact. Les jokers fonctionnent dans le "match" d’une route.'
    ),
    "a secret is written out. Put it in .env and write ${NAME} here.": (
        "un secret est écrit en clair. Mettez-le dans .env et écrivez ${NAME} ici."
    ),
    '"{name}" is taken for a channel in Mattermost.{mend}': '"{name}" est pris pour un canal de Mattermost.{mend}',
    "only Mattermost has buttons. This channel's notices have a link.": (
        "seul Mattermost a des boutons. Les messages de ce canal ont un lien."
    ),
    "the fallbacks form a cycle: {path}. Remove one.": (
        "les canaux de secours forment une boucle : {path}. Retirez-en un."
    ),
    'duplicate key: it means the same as "{first}". Keep one.': (
        'clé en double : elle a le même sens que "{first}". N’en gardez qu’une.'
    ),
    "no channel": "aucun canal",
    "test failed: {event} goes to {reason_found}, but should go to {reason_expected}": (
        "échec du test : {event} va dans {reason_found}, mais devrait aller dans {reason_expected}"
    ),
    "this route can never match: no value passes this test": (
        "cette route ne peut jamais correspondre : aucune valeur ne passe ce test"
    ),
    'this route can never match: "{name}" takes its events first. {mend}': (
        'cette route ne peut jamais correspondre : "{name}" prend ses événements avant elle. {mend}'
    ),
    "Move it up.": "Remontez-la.",
    'Move it up, or give "{name}" "continue": true.': 'Remontez-la, ou donnez "continue": true à "{name}".',
    '"{key}" is read as a field.{mend} If not, write "fields.{field}".': (
        '"{key}" est lu comme un champ.{mend} Sinon, écrivez "fields.{field}".'
    ),
    'no event "{name}" is declared.{mend}': 'aucun événement "{name}" n’est déclaré.{mend}',
    **_UNREADABLE,
    # These may be about no key at all.
    **{f"{{place}}  {english}": f"{{place}}  {french}" for english, french in _UNREADABLE.items()},
    "an option is too long": "une option est trop longue",
}
