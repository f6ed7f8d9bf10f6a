import signal
import socket
import subprocess
import sys
import tomllib

import psutil
import pytest

from dashboard.cli.main import main
from tests.support import web
from tests.support.stack import HOOKBOARD, environment, wait_for


def descendants(stack):
    return psutil.Process(stack.process.pid).children(recursive=True)


def alive(processes):
    def is_alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [process for process in processes if is_alive(process)]


def named(stack, *words):
    return next(
        process
        for process in descendants(stack)
        if process.name() in words or set(words) & set(process.cmdline())
    )


def start_a_long_run(stack):
    run = stack.launch([{"say": "Still going. " * 500, "pace": 1}])
    wait_for(run.told, "the agent to reach the model")
    return run


def refusal(tmp_path, *arguments, **variables):
    env = environment(tmp_path / "data", **variables)
    done = subprocess.run(
        [*HOOKBOARD, *arguments], env=env, capture_output=True, text=True, timeout=60, check=False
    )
    assert (done.returncode, done.stdout) == (1, "")
    (line,) = done.stderr.splitlines()
    return line


@pytest.mark.slow
def test_ctrl_c_and_kill_both_end_live_runs_and_leave_no_process(start_stack):
    stack = start_stack()
    assert web.get(stack.printed_link).headers["Location"] == "/"
    interrupted = start_a_long_run(stack)
    processes = descendants(stack)
    assert stack.stop(signal.SIGINT) == 0
    assert alive(processes) == []
    assert "Traceback" not in stack.log

    stack.start()
    assert interrupted.get()["state"] == "stopped"
    start_a_long_run(stack)
    processes = descendants(stack)
    stack.stop(signal.SIGKILL)
    wait_for(lambda: not alive(processes), lambda: f"the end of {alive(processes)}", 30)


@pytest.mark.slow
def test_parts_that_die_are_started_again(start_stack, tmp_path_factory):
    # A space and a percent sign must survive the trip through Redis's and Celery's URLs.
    stack = start_stack(env={"HOOKBOARD_DATA_DIR": tmp_path_factory.mktemp("d") / "a b%41é"})
    parts = [named(stack, "redis-server", "valkey-server"), named(stack, "web")]
    for process in [*parts, named(stack, "worker")]:
        process.kill()
    wait_for(lambda: stack.log.count("Starting it again") == 3, lambda: stack.log)
    stack.launch([{"say": "Back."}]).wait("succeeded")


@pytest.mark.slow
def test_a_worker_started_apart_finds_the_redis_of_up(start_stack):
    stack = start_stack("--no-worker")
    run = stack.launch([{"say": "Hello."}])
    doctor = stack.command("doctor")
    assert doctor.returncode == 1
    assert "hookboard worker" in doctor.stdout
    assert run.get()["state"] == "queued"
    with subprocess.Popen([*HOOKBOARD, "worker", "--concurrency=1"], env=stack.env) as worker:
        try:
            run.wait("succeeded")
        finally:
            worker.terminate()
    assert worker.returncode == 0


def test_a_second_up_on_one_data_folder_points_to_the_first(stack, tmp_path):
    line = refusal(tmp_path, "up", "--port=0", HOOKBOARD_DATA_DIR=stack.data_dir)
    assert f"already running on this data folder, at {stack.url}" in line
    assert stack.api.get("/runs").status_code == 200


def test_no_variable_switches_debug_pages_on(tmp_path):
    program = (
        "from dashboard.cli.main import set_up_django; set_up_django(); "
        "from django.conf import settings; print(settings.SETTINGS_MODULE, settings.DEBUG)"
    )
    variables = dict.fromkeys(("DEBUG", "DJANGO_DEBUG", "HOOKBOARD_DEBUG"), "True")
    env = environment(tmp_path, DJANGO_SETTINGS_MODULE="tests.settings", **variables)
    said = subprocess.check_output([sys.executable, "-c", program], env=env, text=True)
    assert said == "dashboard.settings False\n"


def test_the_version_is_the_projects(pytestconfig, capsys):
    project = tomllib.loads((pytestconfig.rootpath / "pyproject.toml").read_text())["project"]
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"hookboard {project['version']}\n"


def test_a_taken_port_gets_one_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        line = refusal(tmp_path, "up", f"--port={port}")
    assert f"Port {port} is in use" in line
    assert "--port" in line


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("REDIS_URL", "unix://{tmp}/absent.sock"),
        ("REDIS_URL", "cache:6379"),
        ("DATABASE_URL", "sqlite:///{tmp}/absent/hookboard.db"),
        ("DATABASE_URL", "hookboard.db"),
        ("HOOKBOARD_DATA_DIR", "/dev/null/data"),
        ("HOOKBOARD_ENCRYPTION_KEY", "short"),
        ("HOOKBOARD_URL", "hookboard.example.com"),
    ],
)
def test_a_bad_variable_gets_one_line_that_names_it(tmp_path, name, value):
    assert name in refusal(tmp_path, "up", "--port=0", **{name: value.format(tmp=tmp_path)})


def test_redis_that_cannot_be_had_gets_one_line_of_advice(tmp_path):
    (tmp_path / "file").touch()
    home = tmp_path / "file"
    line = refusal(tmp_path, "up", "--port=0", PATH=tmp_path, HOME=home, XDG_CACHE_HOME=home)
    assert "Install valkey-server or redis-server" in line


def test_a_worker_with_no_redis_says_where_to_get_one(tmp_path):
    assert "hookboard up" in refusal(tmp_path, "worker")
