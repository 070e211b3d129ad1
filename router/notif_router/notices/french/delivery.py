"""What became of a post: attempts, the receivers' refusals, and why it was given up on."""

_POSTS = {
    "first post": "premier message",
    "escalation post": "message d’escalade",
    "graver post": "message d’aggravation",
    "reminder post": "message de relance",
    "back post": "annonce de retour",
    "spread post": "annonce d’extension",
    "digest post": "message de rappel",
    "acknowledged post": "message de prise en charge",
    "closing post": "message de clôture",
    "edit post": "mise à jour du message",
}

DELIVERY = {
    # Attempts
    "posted": "publié",
    "edited": "mis à jour",
    "posted in a minimal form": "publié sous une forme minimale",
    "drawn in the terminal, and posted nowhere": "affiché dans le terminal, et publié nulle part",
    "found in the channel after an attempt that got no answer": (
        "trouvé dans le canal après une tentative restée sans réponse"
    ),
    "its first post had been deleted": "son premier message avait été supprimé",
    "no answer is known": "aucune réponse n’est connue",
    "notif-router failed ({error})": "notif-router a échoué ({error})",
    "notif-router failed ({error}). This is a bug in it, not a fault of the request.": (
        "notif-router a échoué ({error}). C’est un bogue de sa part, et non une faute de la requête."
    ),
    # Giving up
    "its channel's outbox was full": "la file d’envoi de son canal était pleine",
    "{reason_receiver} refuses this post, even in a minimal form, and accepts others ({cause})": (
        "{reason_receiver} refuse ce message, même sous une forme minimale, et en accepte d’autres ({cause})"
    ),
    "{reason_receiver} answers, but refuses this post even in a minimal form ({cause})": (
        "{reason_receiver} répond, mais refuse ce message même sous une forme minimale ({cause})"
    ),
    "{reason_receiver} refused its earlier post ({cause})": (
        "{reason_receiver} a refusé son message précédent ({cause})"
    ),
    "It is tried again until another post goes through. The receiver's own log may say why.": (
        "Il est retenté jusqu’à ce qu’un autre message passe. Le journal du destinataire en donne peut-être la raison."
    ),
    "the user {name} is deactivated": "l’utilisateur {name} est désactivé",
    "recipient {number} fails: {cause}": "le destinataire {number} échoue : {cause}",
    "in channel {name}, {cause}": "dans le canal {name}, {cause}",
    "posted, but {cause}": "publié, mais {cause}",
    "Correct or remove that recipient. The others get their alerts.": (
        "Corrigez ou retirez ce destinataire. Les autres reçoivent leurs alertes."
    ),
    "the routing file no longer names this channel, and {cause}. `replay` routes it anew.": (
        "le fichier de routage ne nomme plus ce canal, et {cause}. `replay` le route de nouveau."
    ),
    "it failed for 24 h: {cause}": "il a échoué pendant 24 h : {cause}",
    'the routing file names no channel "{name}". Add it under "channels", then replay.': (
        'le fichier de routage ne nomme aucun canal "{name}". Ajoutez-le sous "channels", puis renvoyez.'
    ),
    "it is not an event in a format that this release reads": (
        "ce n’est pas un événement dans un format que cette version sait lire"
    ),
    "routing it failed ({error})": "son routage a échoué ({error})",
    # The network
    "the server's certificate was refused ({why})": "le certificat du serveur a été refusé ({why})",
    "the TLS handshake failed": "la négociation TLS a échoué",
    "the host name was not found": "le nom d’hôte est introuvable",
    "the proxy could not be used": "le proxy n’a pas pu être utilisé",
    "the connection was refused": "la connexion a été refusée",
    "no complete answer came within {seconds} s": "aucune réponse complète n’est arrivée en {seconds} s",
    "the connection was cut": "la connexion a été coupée",
    "the request failed ({error})": "la requête a échoué ({error})",
    # Settings of a channel
    "${{name}} is not set": "${{{name}}} n’est pas défini",
    "ROUTER_{name} is not set": "ROUTER_{name} n’est pas défini",
    "Put {name} in .env, on the machine that delivers.": "Mettez {name} dans .env, sur la machine qui envoie.",
    "Give the path of the authority's certificate, whole or from the routing file's folder.": (
        "Donnez le chemin du certificat de l’autorité, absolu ou relatif au dossier du fichier de routage."
    ),
    "the file {path} ({setting}) does not exist": "le fichier {path} ({setting}) n’existe pas",
    "{setting} is not an address": "{setting} n’est pas une adresse",
    "Write it whole, starting with https://.": "Écrivez-la en entier, en commençant par https://.",
    "Put {webhook} in .env, or {settings} and {team} for a bot.": (
        "Mettez {webhook} dans .env, ou {settings} et {team} pour un bot."
    ),
    'Give it its own "token": {token} is sent to no other server than {url}.': (
        'Donnez-lui son propre "token" : {token} n’est envoyé à aucun autre serveur que {url}.'
    ),
    'the channel {name} has its own "url" and no "token"': 'le canal {name} a sa propre "url", mais pas de "token"',
    "A bot needs it too. Put {name} in .env.": "Un bot en a aussi besoin. Mettez {name} dans .env.",
    "no Mattermost setting covers the channel {name}": "aucun réglage Mattermost ne couvre le canal {name}",
    # Mattermost
    "Check that Mattermost is up, and the host and port in {setting}.": (
        "Vérifiez que Mattermost tourne, ainsi que l’hôte et le port dans {setting}."
    ),
    'For a private authority, set "ca_file" on the channel, or REQUESTS_CA_BUNDLE. Otherwise check the scheme, '
    "host and port in {setting}.": (
        'Pour une autorité privée, définissez "ca_file" sur le canal, ou REQUESTS_CA_BUNDLE. Sinon, vérifiez le '
        "schéma, l’hôte et le port dans {setting}."
    ),
    "It is tried again by itself. If it lasts, raise Mattermost's rate limit.": (
        "Il est retenté automatiquement. Si cela dure, relevez la limite de débit de Mattermost."
    ),
    "It is tried again by itself. If it lasts, read the log of Mattermost or of its proxy.": (
        "Il est retenté automatiquement. Si cela dure, lisez le journal de Mattermost ou de son proxy."
    ),
    "rate limited (HTTP 429)": "limite de débit atteinte (HTTP 429)",
    "Mattermost did not take the request ({answer})": "Mattermost n’a pas accepté la requête ({answer})",
    "the server failed ({answer})": "le serveur a échoué ({answer})",
    "Mattermost's own log has the detail.": "Le détail est dans le journal de Mattermost.",
    "the answer is not Mattermost's ({answer})": "la réponse ne vient pas de Mattermost ({answer})",
    "Check the scheme, port and sub-path in {setting}, and any proxy or log-in page on the way.": (
        "Vérifiez le schéma, le port et le sous-chemin dans {setting}, ainsi que tout proxy ou page de connexion sur "
        "le trajet."
    ),
    "the server redirects to {address} (HTTP {status})": "le serveur redirige vers {address} (HTTP {status})",
    "Put the final address in {setting}, with https:// and any sub-path.": (
        "Mettez l’adresse finale dans {setting}, avec https:// et l’éventuel sous-chemin."
    ),
    "{setting} is not a token": "{setting} n’est pas un jeton",
    "Copy it again.": "Copiez-le de nouveau.",
    "the bot @{name} can reach it": "le bot @{name} y a accès",
    "@{name} would ping nobody: there is no such user": (
        "@{name} ne notifierait personne : cet utilisateur n’existe pas"
    ),
    "@{name} would ping nobody: the user is deactivated": (
        "@{name} ne notifierait personne : cet utilisateur est désactivé"
    ),
    "@{name} would ping nobody: the user is not a member of {channel}": (
        "@{name} ne notifierait personne : cet utilisateur n’est pas membre de {channel}"
    ),
    "@{name} would ping nobody: the channel has {count} members, and the usual limit is {most}": (
        "@{name} ne notifierait personne : le canal a {count} membres, et la limite habituelle est de {most}"
    ),
    "Correct the name in the routing file.": "Corrigez le nom dans le fichier de routage.",
    "Mention someone else.": "Mentionnez quelqu’un d’autre.",
    "Add them to the channel, or mention someone else.": (
        "Ajoutez cette personne au canal, ou mentionnez quelqu’un d’autre."
    ),
    "Mention people by name, or raise MaxNotificationsPerChannel.": (
        "Mentionnez les personnes par leur nom, ou augmentez MaxNotificationsPerChannel."
    ),
    "the channel {name} was not found in the team {team} (HTTP 404)": (
        "le canal {name} est introuvable dans l’équipe {team} (HTTP 404)"
    ),
    "Create or unarchive it and invite the bot. The routing file must use the name in its URL.": (
        "Créez-le ou désarchivez-le, et invitez le bot. Le fichier de routage doit utiliser le nom qui figure dans "
        "son URL."
    ),
    "Set ROUTER_MATTERMOST_TEAM, or the channel's \"team\", to the name in the team's URL.": (
        'Donnez à ROUTER_MATTERMOST_TEAM, ou au "team" du canal, le nom qui figure dans l’URL de l’équipe.'
    ),
    "the team {team} was not found (HTTP 404)": "l’équipe {team} est introuvable (HTTP 404)",
    "Set ROUTER_MATTERMOST_TEAM to the name in the team's URL, and add the bot to that team.": (
        "Donnez à ROUTER_MATTERMOST_TEAM le nom qui figure dans l’URL de l’équipe, et ajoutez le bot à cette équipe."
    ),
    "no team is set, and the bot is not in exactly one": (
        "aucune équipe n’est définie, et le bot n’est dans aucune ou dans plusieurs"
    ),
    "there is no user {name} (HTTP 404)": "l’utilisateur {name} n’existe pas (HTTP 404)",
    "Put a valid token in {setting} in .env, and check that the bot is enabled.": (
        "Mettez un jeton valide dans {setting}, dans .env, et vérifiez que le bot est activé."
    ),
    "the token was refused (HTTP 401)": "le jeton a été refusé (HTTP 401)",
    "Unarchive it, or route to another channel.": "Désarchivez-le, ou routez vers un autre canal.",
    "the channel {name} is archived (HTTP 400)": "le canal {name} est archivé (HTTP 400)",
    "the bot is not a member of {channel} (HTTP {status})": "le bot n’est pas membre de {channel} (HTTP {status})",
    "Add the bot to the team, then invite it to the channel.": (
        "Ajoutez le bot à l’équipe, puis invitez-le dans le canal."
    ),
    "Copy the whole address of the incoming webhook. It ends with /hooks/ and an id.": (
        "Copiez l’adresse entière du webhook entrant. Elle se termine par /hooks/ et un identifiant."
    ),
    "{setting} is a server's address, not a webhook's": "{setting} est l’adresse d’un serveur, pas celle d’un webhook",
    "its own webhook is live": "son propre webhook est actif",
    "the webhook is live; only --send shows whether the channel exists and the hook is not locked": (
        "le webhook est actif ; seul --send montre si le canal existe et si le webhook n’est pas verrouillé"
    ),
    "Enable Incoming Webhooks in Mattermost's System Console, under Integrations.": (
        "Activez les webhooks entrants dans la console système de Mattermost, sous Intégrations."
    ),
    "incoming webhooks are switched off (HTTP 501)": "les webhooks entrants sont désactivés (HTTP 501)",
    "the webhook is unknown or was deleted (HTTP 400)": "le webhook est inconnu ou a été supprimé (HTTP 400)",
    "the webhook is unknown or was deleted, or there is no user {name} (HTTP 400)": (
        "le webhook est inconnu ou a été supprimé, ou l’utilisateur {name} n’existe pas (HTTP 400)"
    ),
    "Make a new incoming webhook, and put its address in {setting} in .env.": (
        "Créez un webhook entrant, et mettez son adresse dans {setting}, dans .env."
    ),
    "the channel {name} was not found in the webhook's team (HTTP 404)": (
        "le canal {name} est introuvable dans l’équipe du webhook (HTTP 404)"
    ),
    "Create or unarchive the channel. The routing file must use the name in its URL.": (
        "Créez ou désarchivez le canal. Le fichier de routage doit utiliser le nom qui figure dans son URL."
    ),
    "the webhook is locked to another channel, or its owner cannot read {reason_channel} (HTTP 403)": (
        "le webhook est verrouillé sur un autre canal, ou son propriétaire ne peut pas lire {reason_channel} (HTTP 403)"
    ),
    "its channel": "son canal",
    'Untick "Lock to this channel" on the webhook and add its owner to the channel, or give the channel its own '
    '"webhook_url" in the routing file.': (
        "Décochez « Verrouiller sur ce canal » sur le webhook et ajoutez son propriétaire au canal, ou donnez au "
        'canal son propre "webhook_url" dans le fichier de routage.'
    ),
    # Other receivers
    "the JSON receiver": "le destinataire JSON",
    "its receiver": "son destinataire",
    "the terminal": "le terminal",
    "{count} requests to {name} still hang": "{count} requêtes vers {name} sont toujours sans réponse",
    "Check the service.": "Vérifiez le service.",
    "no complete answer came from {name} within {seconds} s": (
        "aucune réponse complète de {name} n’est arrivée en {seconds} s"
    ),
    "Check that the service is up, and the URL in {setting}.": (
        "Vérifiez que le service tourne, ainsi que l’URL dans {setting}."
    ),
    "Apprise knows its URL as {name}; only --send shows whether the service takes it": (
        "Apprise reconnaît son URL comme {name} ; seul --send montre si le service l’accepte"
    ),
    "Apprise's documentation gives the form of each service's URL, such as ntfys://host/topic.": (
        "La documentation d’Apprise donne la forme de l’URL de chaque service, par exemple ntfys://host/topic."
    ),
    "Apprise cannot use the URL in {setting}": "Apprise ne peut pas utiliser l’URL de {setting}",
    "{name} cannot be reached": "{name} est injoignable",
    "{name} did not take it": "{name} ne l’a pas accepté",
    "{name} did not take it (HTTP {status})": "{name} ne l’a pas accepté (HTTP {status})",
    'its "apprise_url" has been removed': 'son "apprise_url" a été retiré',
    "`notif-router replay` routes it anew.": "`notif-router replay` le route de nouveau.",
    'Install the extra on the machine that delivers: pip install ".[apprise]" in the project\'s folder.': (
        'Installez l’extra sur la machine qui envoie : pip install ".[apprise]" dans le dossier du projet.'
    ),
    "the Apprise library is not installed": "la bibliothèque Apprise n’est pas installée",
    "Check that the receiver is up, and the address in {setting}.": (
        "Vérifiez que le destinataire tourne, ainsi que l’adresse dans {setting}."
    ),
    'Check the address in {setting}. For a private authority, set "ca_file" on the channel.': (
        'Vérifiez l’adresse dans {setting}. Pour une autorité privée, définissez "ca_file" sur le canal.'
    ),
    "signed": "signé",
    'not signed, since it has no "secret"': 'non signé, faute de "secret"',
    "its JSON is {reason}; only --send shows whether the address answers": (
        "son JSON est {reason} ; seul --send montre si l’adresse répond"
    ),
    "the receiver could not take it (HTTP {status})": "le destinataire n’a pas pu l’accepter (HTTP {status})",
    "It is tried again by itself. If it lasts, read the receiver's log.": (
        "Il est retenté automatiquement. Si cela dure, lisez le journal du destinataire."
    ),
    "Put the final address in {setting}.": "Mettez l’adresse finale dans {setting}.",
    "the receiver redirects (HTTP {status})": "le destinataire redirige (HTTP {status})",
    'Check the address in {setting}, the "secret", and that the receiver is switched on.': (
        'Vérifiez l’adresse dans {setting}, le "secret", et que le destinataire est activé.'
    ),
    "the receiver refused it (HTTP {status})": "le destinataire l’a refusé (HTTP {status})",
    "Make one with: echo {prefix}$(openssl rand -base64 32)": (
        "Créez-en un avec : echo {prefix}$(openssl rand -base64 32)"
    ),
    "{setting} is not base64 after {prefix}": "{setting} n’est pas en base64 après {prefix}",
    "the terminal is gone": "le terminal a disparu",
    "Give a Mattermost setting.": "Donnez un réglage Mattermost.",
    "alerts are drawn in the terminal": "les alertes s’affichent dans le terminal",
    **_POSTS,
    **{english.replace(" post", ", minimal post"): f"{french} (forme minimale)" for english, french in _POSTS.items()},
    "It is tried again by itself. If Mattermost works for its users, check the channel and {setting}.": (
        "L’envoi est retenté tout seul. Si Mattermost fonctionne pour ses utilisateurs, vérifiez le canal et {setting}."
    ),
    "Mattermost cannot reach its database (HTTP {status})": (
        "Mattermost ne peut pas joindre sa base de données (HTTP {status})"
    ),
    "{cause}, or else Mattermost's database is down": "{cause}, ou bien la base de données de Mattermost est arrêtée",
    "the edit was refused, so the first post is out of date": (
        "la modification a été refusée : le premier message n’est plus à jour"
    ),
}
