"""What `status` and `doctor` find about the service, Redis and the database, and what mends it."""

_REDIS = {
    "Redis refused the password": "Redis a refusé le mot de passe",
    "Redis does not answer": "Redis ne répond pas",
    "Redis is still loading its data": "Redis charge encore ses données",
    "Redis refuses writes until a replica is connected": (
        "Redis refuse les écritures tant qu’aucun réplica n’est connecté"
    ),
    "Redis cannot be reached": "Redis est injoignable",
    "Redis cannot be reached (TLS failed)": "Redis est injoignable (échec de TLS)",
    "Redis is full": "Redis est plein",
    "Redis refused a command ({answer})": "Redis a refusé une commande ({answer})",
    "Free some room on its disk before you restart it. Until then producers spool, or are refused.": (
        "Libérez de la place sur son disque avant de le redémarrer. "
        "D’ici là, les producteurs mettent en attente, ou sont refusés."
    ),
    "Free some room on its disk.": "Libérez de la place sur son disque.",
    "Redis cannot write to its disk": "Redis ne peut pas écrire sur son disque",
    "The disk of ROUTER_HOME is nearly full. Once it is, no alert can be stored or posted.": (
        "Le disque de ROUTER_HOME est presque plein. Une fois plein, aucune alerte ne pourra être gardée ni publiée."
    ),
    "{path} is torn, and cannot be copied and mended: {error}": (
        "{path} est abîmé, et ne peut pas être copié et réparé : {error}"
    ),
    "Raise maxmemory, or give the router a Redis of its own: a shared cache stays full.": (
        "Augmentez maxmemory, ou donnez au routeur son propre Redis : un cache partagé reste plein."
    ),
    "it is {used} full, and events are refused from {limit}": (
        "il est plein à {used}, et les événements sont refusés à partir de {limit}"
    ),
    "Its user needs the keys ~notif:* and ~rq:*, and the commands +@all -@admin. It must be a primary.": (
        "Son utilisateur a besoin des clés ~notif:* et ~rq:*, et des commandes +@all -@admin. Ce doit être un primaire."
    ),
    "the route worker runs, but does not answer": "le processus route tourne, mais ne répond pas",
    "a request went through Redis and the route worker": "une requête a traversé Redis et le processus route",
}

_DATABASE_MENDS = {
    'Map "called_at" in telemetry.columns.': 'Associez "called_at" à une colonne dans telemetry.columns.',
    "Correct telemetry.columns.": "Corrigez telemetry.columns.",
    "Map them in telemetry.columns.": "Associez-les dans telemetry.columns.",
    "Install notif-router's `postgres` extra.": "Installez l’extra `postgres` de notif-router.",
    "Write it as postgresql://user:password@host:5432/database.": (
        "Écrivez-le sous la forme postgresql://user:password@host:5432/database."
    ),
    "Make it with `notif-router db init`.": "Créez-la avec `notif-router db init`.",
    "`notif-router doctor` checks the table.": "`notif-router doctor` vérifie la table.",
    "The worker needs INSERT, `report` needs SELECT (ROUTER_REPORT_DATABASE_URL), and `db init` an owner.": (
        "Il faut INSERT au processus, SELECT à `report` (ROUTER_REPORT_DATABASE_URL), et un propriétaire à `db init`."
    ),
    "Check that PostgreSQL is up, and {setting}.": "Vérifiez que PostgreSQL tourne, ainsi que {setting}.",
    "Check telemetry.columns against the table.": "Comparez telemetry.columns à la table.",
    "Check telemetry.table and its columns.": "Vérifiez telemetry.table et ses colonnes.",
}

HEALTH = {
    # Status
    "Start it with `notif-router up`.": "Démarrez-le avec `notif-router up`.",
    "Start it with `notif-router up`. It needs the `gateway` extra, and a free ROUTER_GATEWAY_LISTEN.": (
        "Démarrez-la avec `notif-router up`. Il lui faut l’extra `gateway`, et une adresse ROUTER_GATEWAY_LISTEN libre."
    ),
    "Check the server and ROUTER_REDIS_URL.": "Vérifiez le serveur et ROUTER_REDIS_URL.",
    "This machine sends to ROUTER_URL. Run `status` where the router is, and `doctor` here.": (
        "Cette machine envoie à ROUTER_URL. Lancez `status` là où tourne le routeur, et `doctor` ici."
    ),
    "It is running but stuck. Check the machine's memory and disk, then restart it.": (
        "Il tourne, mais il est bloqué. Vérifiez la mémoire et le disque de la machine, puis redémarrez-le."
    ),
    "{cause}, so the counts are unknown": "{cause} : les compteurs sont donc inconnus",
    "channel {name} is blocked ({count} waiting): {cause}": "le canal {name} est bloqué ({count} en attente) : {cause}",
    "channel {name} has failed for {age} ({count} waiting): {cause}": (
        "le canal {name} est en échec depuis {age} ({count} en attente) : {cause}"
    ),
    "channel {name} is overdue ({count} waiting): no worker serves it": (
        "le canal {name} est en retard ({count} en attente) : aucun processus ne le dessert"
    ),
    "Check that a deliver worker runs, and read its log.": (
        "Vérifiez qu’un processus deliver tourne, et lisez son journal."
    ),
    "no {role} worker is running": "aucun processus {role} ne tourne",
    "no gateway is running, so the programs that use it cannot reach their model": (
        "aucune passerelle ne tourne : les programmes qui l’utilisent ne peuvent pas joindre leur modèle"
    ),
    "no record worker is running, so calls are not counted in the budgets": (
        "aucun processus record ne tourne : les appels ne sont pas comptés dans les budgets"
    ),
    "no receiver is set, so alerts are posted nowhere": (
        "aucun destinataire n’est configuré : les alertes ne sont publiées nulle part"
    ),
    "`notif-router dead` says why. Mend the cause, then run `notif-router replay`.": (
        "`notif-router dead` en donne la raison. Corrigez la cause, puis lancez `notif-router replay`."
    ),
    "deliveries were given up on in the last 24 h, and never posted: {count}": (
        "envois abandonnés ces dernières 24 h, et jamais publiés : {count}"
    ),
    "Mend the file and save it. Until then the last good one stays in force.": (
        "Corrigez le fichier et enregistrez-le. D’ici là, sa dernière version valide reste en vigueur."
    ),
    "the routing file is broken: {cause}": "le fichier de routage est invalide : {cause}",
    "LLM calls are not being recorded ({count} waiting): {cause}": (
        "les appels LLM ne sont pas enregistrés ({count} en attente) : {cause}"
    ),
    "incidents are not being recorded for the recap: {cause}": (
        "les incidents ne sont pas enregistrés pour le bilan : {cause}"
    ),
    "It empties as deliveries go out. Unblock any channel, or raise maxmemory.": (
        "Il se vide à mesure que les envois partent. Débloquez les canaux, ou augmentez maxmemory."
    ),
    "Redis is {share}% full, so producers that send much spool to disk": (
        "Redis est plein à {share}\u202f% : les émetteurs qui envoient beaucoup écrivent sur leur disque"
    ),
    "the oldest unrouted event has waited {age}": "le plus ancien événement à router attend depuis {age}",
    "Read the route worker's log.": "Lisez le journal du processus route.",
    "the outbox of channel {name} is full, or nearly ({count} waiting)": (
        "la file d’envoi du canal {name} est pleine, ou presque ({count} en attente)"
    ),
    "Stop or silence the source that floods it, or raise its max_posts_per_minute. Criticals still go out.": (
        "Arrêtez ou mettez en silence la source qui l’inonde, ou augmentez son max_posts_per_minute. Les alertes "
        "critiques partent toujours."
    ),
    "too many incidents are live ({count}), so a source's new faults may be merged": (
        "trop d’incidents sont en cours ({count}) : les nouvelles pannes d’une source risquent d’être fusionnées"
    ),
    'Find the source in `notif-router incidents`, and give its route a "group_by". Criticals are still shown.': (
        'Trouvez la source dans `notif-router incidents`, et donnez un "group_by" à sa route. Les alertes critiques '
        "restent affichées."
    ),
    "`notif-router dead` lists them. A fault that is still there is posted anew.": (
        "`notif-router dead` les liste. Une panne qui dure encore est publiée de nouveau."
    ),
    "stored records could not be read, and were set aside: {count} ({names})": (
        "des enregistrements illisibles ont été mis de côté : {count} ({names})"
    ),
    "the stored {kind} cannot be read": "cet enregistrement est illisible ({kind})",
    # Notes
    "No Mattermost setting: alerts are drawn in the terminal of `up`, and posted nowhere.": (
        "Aucun réglage Mattermost : les alertes s’affichent dans le terminal de `up`, et ne sont publiées nulle part."
    ),
    "Given up on more than 24 h ago: {count}. `notif-router dead` lists them, and `replay` sends them.": (
        "Abandons de plus de 24 h : {count}. `notif-router dead` les liste, et `replay` les renvoie."
    ),
    "In this disk's spool: {count}. They go out as soon as Redis takes them.": (
        "En attente sur ce disque : {count}. Ils partiront dès que Redis les acceptera."
    ),
    "LLM calls waiting for `notif-router worker record`: {count}.": (
        "Appels LLM qui attendent `notif-router worker record` : {count}."
    ),
    "LLM calls that the database refuses, retried hourly: {count} ({lost} lost).": (
        "Appels LLM refusés par la base de données, retentés chaque heure : {count} (perdus : {lost})."
    ),
    "Lost past the dead list's cap of {cap}: {count}.": "Perdus au-delà du plafond de {cap} abandons : {count}.",
    "Forgotten early from history, because Redis needed the room: {count}.": (
        "Retirés plus tôt de l’historique, car Redis manquait de place : {count}."
    ),
    "Beats refused past the cap of {cap} watchdogs and heartbeats: {count}.": (
        "Battements refusés au-delà du plafond de {cap} surveillances : {count}."
    ),
    "Posts shortened, because their channel was far behind and Redis short of memory: {count}.": (
        "Messages abrégés, car leur canal avait beaucoup de retard et Redis manquait de mémoire : {count}."
    ),
    "Events grouped coarsely or posted alone, because too many incidents were open: {count}.": (
        "Événements regroupés grossièrement ou publiés seuls, car trop d’incidents étaient ouverts : {count}."
    ),
    "Requests refused from {source}: {count}. The last got {reason}": (
        "Requêtes de {source} refusées : {count}. La dernière a reçu un {reason}"
    ),
    "{status}, {age} ago: {cause}": "{status}, il y a {age} : {cause}",
    "Other senders were refused too: {count}. `status --json` lists them.": (
        "D’autres émetteurs ont aussi été refusés : {count}. `status --json` les liste."
    ),
    "The budget “{name}” is spent: {amounts}.": "Le budget « {name} » est épuisé : {amounts}.",
    "The budget “{name}” of {spender} is spent: {amounts}.": (
        "Le budget « {name} » de {spender} est épuisé : {amounts}."
    ),
    "{cause} The gateway refuses its calls until {until}.": "{cause} La passerelle refuse ses appels jusqu’à {until}.",
    "Events held by {reason}: {count}.": "Événements retenus par {reason} : {count}.",
    "Events held by inhibit, while {id} is live ({about}): {count}.": (
        "Événements retenus par inhibit, tant que {id} est en cours ({about}) : {count}."
    ),
    '"inhibit" has {count} causes at once, which is its cap. A further cause holds nothing.': (
        '"inhibit" a {count} causes à la fois, ce qui est son plafond. Une cause de plus ne retient rien.'
    ),
    "Redis cannot be reached, so the latest incidents may be missing.": (
        "Redis est injoignable : les derniers incidents manquent peut-être."
    ),
    "The LLM calls cannot be read: {cause}": "Les appels LLM ne peuvent pas être lus : {cause}",
    # Doctor
    "routing file": "fichier de routage",
    "stored data": "données stockées",
    "workers": "processus",
    "buttons": "boutons",
    "telemetry": "télémétrie",
    "channel {name}": "canal {name}",
    "there is no Mattermost setting": "il n’y a aucun réglage Mattermost",
    "`notif-router connect python`, on the router's machine, prints both settings.": (
        "`notif-router connect python`, sur la machine du routeur, affiche les deux réglages."
    ),
    "the router answers, and takes ROUTER_TOKEN": "le routeur répond, et accepte ROUTER_TOKEN",
    "Set {setting} to where Mattermost reaches the web process. Deliver workers need {token} too.": (
        "Donnez à {setting} l’adresse où Mattermost joint le processus web. Les processus deliver ont aussi besoin "
        "de {token}."
    ),
    "posts have none, since {setting} is not usable": "les messages n’en ont pas, car {setting} est inutilisable",
    "Mattermost will call {host}": "Mattermost appellera {host}",
    'In the System Console, under Developer, add {host} to "Allow untrusted internal connections to" '
    "(ServiceSettings.AllowedUntrustedInternalConnections).": (
        "Dans la console système, sous Développeur, ajoutez {host} aux connexions internes non fiables autorisées "
        "(ServiceSettings.AllowedUntrustedInternalConnections)."
    ),
    "{host} may be a private address, which Mattermost refuses to call": (
        "{host} est peut-être une adresse privée, que Mattermost refuse d’appeler"
    ),
    "the private Redis is not running": "le Redis privé ne tourne pas",
    "`notif-router up` starts it.": "`notif-router up` le démarre.",
    "INFO is forbidden, so its memory cannot be watched": "INFO est interdit : sa mémoire ne peut pas être surveillée",
    "Allow INFO.": "Autorisez INFO.",
    "version {version} is too old": "la version {version} est trop ancienne",
    "Use Redis or Valkey 6.2 or later.": "Utilisez Redis ou Valkey 6.2 ou plus récent.",
    "version {version} at {scheme}://{address}": "version {version} sur {scheme}://{address}",
    "it evicts keys when full (maxmemory-policy {policy}), which can lose alerts": (
        "il évince des clés quand il est plein (maxmemory-policy {policy}), ce qui peut faire perdre des alertes"
    ),
    "Set maxmemory-policy noeviction.": "Réglez maxmemory-policy sur noeviction.",
    "it does not persist each write (appendonly no), so a restart can lose alerts": (
        "il n’enregistre pas chaque écriture (appendonly no) : un redémarrage peut faire perdre des alertes"
    ),
    "Set appendonly yes.": "Réglez appendonly sur yes.",
    "it has no memory limit, so a backlog can grow until the machine runs out": (
        "il n’a pas de limite de mémoire : un arriéré peut grossir jusqu’à saturer la machine"
    ),
    "Set maxmemory, for instance to 512mb.": "Réglez maxmemory, par exemple sur 512mb.",
    "a test post was sent": "un message de test a été envoyé",
    # The database
    "this role may not insert into {table}": "ce rôle n’a pas le droit d’insérer dans {table}",
    "Use the role that `db init` makes.": "Utilisez le rôle créé par `db init`.",
    "calls go to {place}": "les appels vont dans {place}",
    "this role can also change or delete rows": "ce rôle peut aussi modifier ou supprimer des lignes",
    "Use the append-only role that `db init` makes.": "Utilisez le rôle en ajout seul créé par `db init`.",
    "this role has no table for incidents, so they are kept in SQLite on the record worker's machine": (
        "ce rôle n’a pas de table pour les incidents : ils sont gardés dans SQLite, sur la machine du processus record"
    ),
    "Run `notif-router db init` again, as an administrator. It alters no table.": (
        "Relancez `notif-router db init` en tant qu’administrateur. Cela ne modifie aucune table."
    ),
    "Map each in telemetry.columns, to a column or to null.": (
        "Associez chacune à une colonne ou à null dans telemetry.columns."
    ),
    "the table has no column for {names}": "la table n’a pas de colonne pour {names}",
    "there is no unique call_id, so a crash can duplicate rows": (
        "il n’y a pas de call_id unique : un plantage peut dupliquer des lignes"
    ),
    "Add a unique column for it.": "Ajoutez-lui une colonne unique.",
    "{names} may not be null, so some rows will be refused": (
        "null est interdit dans {names} : certaines lignes seront refusées"
    ),
    "Drop NOT NULL there: a failed call has no tokens and no cost.": (
        "Retirez-y NOT NULL : un appel en échec n’a ni jetons ni coût."
    ),
    "the table has no time column": "la table n’a pas de colonne de date",
    "{table} has no column {names}": "{table} n’a pas de colonne {names}",
    "{table} has none of our columns": "{table} n’a aucune de nos colonnes",
    "PostgreSQL's driver is not installed": "le pilote PostgreSQL n’est pas installé",
    "ROUTER_{name} cannot be read": "ROUTER_{name} est illisible",
    "there is no table {table}": "la table {table} n’existe pas",
    # Settings, and starting up
    "ROUTER_REDIS_URL cannot be read. It looks like redis://:password@host:6379/0, rediss://…, "
    "unix:///path/redis.sock or redis+sentinel://host:26379,host:26379/name": (
        "ROUTER_REDIS_URL est illisible. Sa forme est redis://:password@host:6379/0, rediss://…, "
        "unix:///path/redis.sock ou redis+sentinel://host:26379,host:26379/name"
    ),
    "workers of an earlier release still use this Redis. Stop them all, so that it can be upgraded.": (
        "des processus d’une version antérieure utilisent encore ce Redis. Arrêtez-les tous pour le mettre à niveau."
    ),
    "another process is upgrading the data in this Redis. Try again in a moment.": (
        "un autre processus met à niveau les données de ce Redis. Réessayez dans un instant."
    ),
    "Redis holds format {found}, and this release reads format {known}. Upgrade notif-router.": (
        "Redis contient le format {found}, et cette version lit le format {known}. Mettez notif-router à jour."
    ),
    "{path} is not private to this user. Choose a shorter ROUTER_HOME.": (
        "{path} n’est pas réservé à cet utilisateur. Choisissez un ROUTER_HOME plus court."
    ),
    "{path} cannot be written ({cause}). Set ROUTER_TOKEN and ROUTER_ADMIN_TOKEN.": (
        "impossible d’écrire {path} ({cause}). Définissez ROUTER_TOKEN et ROUTER_ADMIN_TOKEN."
    ),
    "{path} cannot be read: {cause}": "{path} ne peut pas être lu : {cause}",
    "{path} cannot be written: {cause}": "{path} ne peut pas être écrit : {cause}",
    "the private Redis did not start:": "le Redis privé n’a pas démarré :",
    "ROUTER_HOME ({path}) cannot be used: {cause}": "ROUTER_HOME ({path}) est inutilisable : {cause}",
    "notif-router is already running on {home}, as process {pid}": (
        "notif-router tourne déjà sur {home} (processus {pid})"
    ),
    "redis-server is not on PATH. Install it (apt install redis-server, brew install redis, or conda install -c "
    "conda-forge redis-server), or set ROUTER_REDIS_URL to a Redis of your own.": (
        "redis-server n’est pas dans le PATH. Installez-le (apt install redis-server, brew install redis ou conda "
        "install -c conda-forge redis-server), ou indiquez votre propre Redis dans ROUTER_REDIS_URL."
    ),
    "another Redis holds {socket} and will not stop": "un autre Redis occupe {socket} et refuse de s’arrêter",
    "cannot listen on {address} ({cause}). Choose another {setting}.": (
        "impossible d’écouter sur {address} ({cause}). Choisissez un autre {setting}."
    ),
    "the gateway needs the `gateway` extra: pip install '/path/to/notif-router[gateway]'": (
        "la passerelle a besoin de l’extra `gateway` : pip install '/path/to/notif-router[gateway]'"
    ),
    "the web process needs the `web` extra: pip install '/path/to/notif-router[web]'": (
        "le processus web a besoin de l’extra `web` : pip install '/path/to/notif-router[web]'"
    ),
    "REQUESTS_CA_BUNDLE names no file of certificates": "REQUESTS_CA_BUNDLE ne désigne aucun fichier de certificats",
    "{setting} cannot be read. It looks like 127.0.0.1:{port}": (
        "{setting} est illisible. Sa forme est 127.0.0.1:{port}"
    ),
    "ROUTER_PUBLIC_URL must start with https:// or http://": "ROUTER_PUBLIC_URL doit commencer par https:// ou http://",
    "the web server has stopped": "le serveur web s’est arrêté",
    "the routing file is broken, and there is no earlier good one:": (
        "le fichier de routage est invalide, et il n’en existe aucune version valide antérieure :"
    ),
    "the demo's workers did not answer within {seconds} s": (
        "les processus de la démonstration n’ont pas répondu en {seconds} s"
    ),
    "Permission denied": "permission refusée",
    "No such file or directory": "fichier ou dossier introuvable",
    "No space left on device": "plus de place sur le disque",
    "Read-only file system": "système de fichiers en lecture seule",
    "Address already in use": "adresse déjà utilisée",
    # Producers and their spool
    "the router refuses ROUTER_TOKEN": "le routeur refuse ROUTER_TOKEN",
    "ROUTER_URL answers with HTTP {status}": "ROUTER_URL répond par HTTP {status}",
    "the router does not answer": "le routeur ne répond pas",
    "the router cannot be reached at ROUTER_URL ({error})": "le routeur est injoignable à ROUTER_URL ({error})",
    "ROUTER_URL or ROUTER_TOKEN cannot be read. The first looks like http://host:8070": (
        "ROUTER_URL ou ROUTER_TOKEN est illisible. Le premier a la forme http://host:8070"
    ),
    "redis-py cannot be imported after the main thread has ended": (
        "redis-py ne peut pas être importé après la fin du fil principal"
    ),
    "another process holds them, or {folder} cannot be written": (
        "un autre processus les détient, ou il est impossible d’écrire dans {folder}"
    ),
    "the spool {folder} cannot be written: {cause}": "la file sur disque {folder} ne peut pas être écrite : {cause}",
    "the spool {folder} is full ({size} MiB)": "la file sur disque {folder} est pleine ({size} Mio)",
    "{cause}, and the spool {folder} is full ({size} MiB)": (
        "{cause}, et la file sur disque {folder} est pleine ({size} Mio)"
    ),
    "{cause}, and the spool {folder} cannot be written: {reason}": (
        "{cause}, et la file sur disque {folder} ne peut pas être écrite : {reason}"
    ),
    **_REDIS,
    **{f"{english} at {{address}}": f"{french} sur {{address}}" for english, french in _REDIS.items()},
    **{
        f"{english} at {{address}}. Is `notif-router up` running?": (
            f"{french} sur {{address}}. `notif-router up` tourne-t-il ?"
        )
        for english, french in _REDIS.items()
    },
    **_DATABASE_MENDS,
    "Correct the path in the routing file, or the file's permissions.": (
        "Corrigez le chemin dans le fichier de routage, ou les droits du fichier."
    ),
    'It needs the `docker` command, the right to use it, and that container. Or watch a "file" instead.': (
        'Il faut la commande `docker`, le droit de s’en servir, et ce conteneur. Sinon, surveillez un "file".'
    ),
    "there is no `docker` command": "la commande `docker` est absente",
    "it is a folder, and not a file": "c’est un dossier, et non un fichier",
    "docker logs ended with status {status}": "docker logs s’est terminé avec le code {status}",
    "no watch process is running, so the logs in the routing file are not read": (
        "aucun processus watch ne tourne : les journaux du fichier de routage ne sont pas lus"
    ),
    "there is no such file": "ce fichier n’existe pas",
    "this user may not read it": "cet utilisateur n’a pas le droit de le lire",
    "its watch has failed": "sa surveillance a échoué",
    "the log of {name} is not being watched: {cause}": "le journal de {name} n’est pas surveillé : {cause}",
    "the {role} process on {host} keeps crashing ({error})": (
        "le processus {role} sur {host} plante sans cesse ({error})"
    ),
    "Read its log, which has the traceback.": "Lisez son journal, qui contient la trace.",
    "the {role} process keeps restarting": "le processus {role} redémarre sans cesse",
    "Read the log of `notif-router up`, which says why.": (
        "Lisez le journal de `notif-router up`, qui en donne la raison."
    ),
    "the {role} process cannot listen on {address}": "le processus {role} ne peut pas écouter sur {address}",
    "Free that port, or choose another {setting}.": "Libérez ce port, ou choisissez un autre {setting}.",
    "the database's encoding cannot hold a name": "l’encodage de la base ne peut pas contenir un nom",
    # The cause before the mend is often the database's own.
    **{f"{{cause}}. {english}": f"{{cause}}. {french}" for english, french in _DATABASE_MENDS.items()},
}
