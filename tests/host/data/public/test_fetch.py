import hashlib
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from host.cli import main
from host.data.public import sources
from host.data.public.fetch import download
from host.errors import FirenoseError

CONTENT = b"time,pm2.5\n0,1\n" * 10_000
FILE = sources.PublicFile("nazir/a.csv", len(CONTENT), hashlib.sha256(CONTENT).hexdigest(), "published.csv")


@pytest.fixture
def server(tmp_path):
    (tmp_path / FILE.source).write_bytes(CONTENT)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as http:
        Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{http.server_port}"
        http.shutdown()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("FIRENOSE_DATA", str(tmp_path / "data"))
    return tmp_path / "data"


def test_progress_adds_up_to_the_size(server, folder):
    steps = []
    download(FILE, folder, server, steps.append)
    assert (folder / FILE.name).read_bytes() == CONTENT
    assert sum(steps) == FILE.size and max(steps) < FILE.size


@pytest.mark.parametrize(
    ("file", "cause"),
    [(FILE._replace(sha256="0" * 64), "pinned sha256"), (FILE._replace(source="x"), "HTTP 404")],
)
def test_a_failed_download_leaves_nothing(server, folder, file, cause):
    with pytest.raises(FirenoseError, match=cause):
        download(file, folder, server, lambda count: None)
    assert not [path for path in folder.rglob("*") if path.is_file()]


def test_fetch_downloads_only_what_is_missing_or_damaged(server, folder, monkeypatch, capsys):
    def downloads():
        with pytest.raises(SystemExit) as ended:
            main(["data", "fetch", "nazir", "--mirror", server])
        assert ended.value.code == 0
        return capsys.readouterr().out.count(FILE.name)

    monkeypatch.setattr(sources, "public_files", lambda name: (FILE,))
    assert [downloads(), downloads()] == [1, 0]
    (folder / FILE.name).write_bytes(CONTENT.upper())
    assert downloads() == 1
    assert (folder / FILE.name).read_bytes() == CONTENT


def test_list_credits_collections_that_are_not_fetched(firenose):
    listing = firenose("data", "list").stdout
    assert listing.count("not fetched") == listing.count("Credit:") == 10
