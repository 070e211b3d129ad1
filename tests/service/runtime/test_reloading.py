import json

from notif_router import emit


def to(channel, **more):
    return json.dumps({"defaults": {"channel": channel, "fold": False}, **more})


def channel_of_next_event(mattermost):
    before = len(mattermost.posts)
    emit("x")
    return mattermost.wait_for_posts(before + 1)[-1].channel


def test_a_change_applies_however_it_is_saved(service, mattermost):
    service.start(mattermost.as_webhook, to("ops"))

    def swap_link(text):
        target = service.folder / f"version-{len(mattermost.posts)}.json"
        target.write_text(text)
        (link := service.folder / "link").symlink_to(target)
        link.replace(service.routing_file)

    saves = service.routing_file.write_text, service.configure, swap_link, swap_link
    for save, channel in zip(saves, ("perso", "business", "ops", "perso"), strict=True):
        digest = service.status()["config"]["digest"]
        save(to(channel))
        service.wait_for(lambda status, digest=digest: status["config"]["digest"] != digest)
        assert channel_of_next_event(mattermost) == channel


def test_a_broken_file_leaves_the_last_good_one_in_force_across_restarts(service, mattermost):
    service.start(mattermost.as_webhook, to("ops"))
    broken = {
        "Was it saved whole?": to("perso")[:12],
        "test failed": to("perso", tests=[{"event": "x", "expect": ["ops"]}]),
    }
    for cause, text in broken.items():
        service.configure(text)
        assert not service.wait_for(lambda status, cause=cause: cause in str(status["config"]["error"]))["healthy"]
        assert cause in service.logged("routing_file_broken")[-1]["error"]
        assert channel_of_next_event(mattermost) == "ops"

    service.kill(service.route, *service.deliver, service.server)
    service.start({})
    assert channel_of_next_event(mattermost) == "ops"
    service.configure(to("perso"))
    service.wait_for(lambda status: status["config"]["ok"])
    assert channel_of_next_event(mattermost) == "perso"


def test_a_broken_file_with_no_good_one_before_it_stops_the_start(service):
    service.start_redis()
    service.configure('{"evnts": {}}')
    for command in (["up"], ["worker", "route"]):
        result = service.run(*command)
        assert result.returncode == 1
        assert 'routage_notifs.json:1:2  evnts: unknown key. Did you mean "events"?' in result.stderr


def test_a_file_made_by_init_replaces_the_packaged_copy_and_overwrites_nothing(service, mattermost):
    service.start(mattermost.as_webhook)
    (service.folder / ".env").write_text("MINE=1\n")
    assert service.json("init")["kept"] == [".env"]
    service.wait_for(lambda status: status["config"]["path"] == str(service.routing_file.resolve()))
    assert (service.folder / ".env").read_text() == "MINE=1\n"


def test_reports_go_by_the_file_in_force_while_this_one_is_broken(service, mattermost):
    service.start(mattermost.as_webhook, {"budgets": [{"name": "agents", "calls": 5, "per": "day"}]})
    service.run("silence", "add", "event=x")
    emit("x", "kept quiet")
    service.settle()
    service.routing_file.write_text("{")
    assert service.json("recap")["llm"]["budgets"][0]["name"] == "agents"
    assert service.json("report")["calls"] == 0
    assert "open, held" in service.run("incidents").stdout


def test_alerts_for_a_mistyped_channel_are_routed_anew_once_it_is_corrected(service, mattermost):
    service.start(mattermost.as_webhook, to("opps"))
    emit("x", "stranded")
    service.wait_for(lambda status: not status["healthy"])
    service.configure(to("ops"))
    service.wait_for(lambda status: status["dead"] == 1 and not status["outbox"])
    service.json("replay")
    assert [(post.channel, post.title[-8:]) for post in mattermost.wait_for_posts(1)] == [("ops", "stranded")]
    assert service.settle()["accepted"] == 1


def test_accents_in_dot_env_work_under_an_ascii_locale(service):
    del service.variables["ROUTER_HOME"]
    (service.folder / ".env").write_text(f"ROUTER_HOME={service.folder}/été\n", "utf-8")
    result = service.run("emit", "x", LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    assert len(list((service.folder / "été/spool").glob("*.jsonl"))) == 1, result.stderr
