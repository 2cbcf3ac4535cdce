from daemon.cli import progress


def test_only_long_work_reports_and_never_among_the_results(capsys, monkeypatch):
    assert (list(progress.reported("a", [1, 2], float, 2)), capsys.readouterr()) == ([1, 2], ("", ""))
    monkeypatch.setattr(progress, "_LOG_S", 0)
    assert list(progress.reported("a", [1, 2], float, 2)) == [1, 2]
    assert capsys.readouterr() == ("", "a: 1 s of 2 s\na: 2 s of 2 s\n")
