web: notif-router web --port "${PORT:-8070}"
redis: notif-router worker redis
route: notif-router worker route
deliver: notif-router worker deliver
record: notif-router worker record
gateway: notif-router gateway
watch: notif-router worker watch
