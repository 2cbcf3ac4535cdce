import json
import re
import subprocess
import sys
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest
from playwright.sync_api import Error, expect

from sensors.simulator.installation import simulate
from tests.support.live import HUB, Client, eventually
from tests.support.made import imu, jpeg

MARKUP = "<img src=x onerror=throw(1)>"
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
COLOURS = (
    "c => new Set(new Uint32Array(c.getContext('2d').getImageData(0, 0, c.width, c.height).data.buffer)).size"
)
STATUS = """
import ssl, sys
from http.client import HTTPSConnection
for path, host in zip(sys.argv[2::2], sys.argv[3::2]):
    connection = HTTPSConnection(sys.argv[1], context=ssl._create_unverified_context())
    connection.request("GET", path, headers={"Host": host})
    print(connection.getresponse().status)
"""


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def test_watching_from_an_empty_page_through_a_restart(served, processes, browse):
    daemon, page, asked = served(), browse(), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(daemon.url)
    expect(page.get_by_role("heading", name="Connect a first sensor")).to_be_visible()
    visitor = processes.start("publish", "--script", "away:1,walk:2,dance:60", "--broker", daemon.broker)
    expect(page.locator("#state")).to_have_text("Active")
    expect(page.locator("#devices").get_by_text("Working")).to_have_count(3)
    for canvas in ("#picture canvas", "#mic canvas", "#imu canvas"):
        eventually(lambda canvas=canvas: page.locator(canvas).evaluate(COLOURS) > 200)
    shapes = page.locator("#probabilities path").evaluate_all(
        "all => all.map((one) => one.getAttribute('d'))"
    )
    assert len(set(shapes)) == 4

    button(page, "Ignore a part").click()
    area = page.locator("#picture").bounding_box()
    page.mouse.move(area["x"] + 0.1 * area["width"], area["y"] + 0.1 * area["height"])
    page.mouse.down()
    page.mouse.move(area["x"] + 0.3 * area["width"], area["y"] + 0.4 * area["height"])
    page.mouse.up()
    expect(page.locator("#regions li")).to_have_count(1)
    button(page, "Watch only a part").press("Enter")
    page.keyboard.press("Enter")
    expect(page.locator("#regions li")).to_have_count(2)
    page.get_by_label("Left").last.focus()
    for side in ("70", "20", "90", "80"):
        page.keyboard.press("Control+a")
        page.keyboard.type(side, delay=150)
        page.keyboard.press("Tab")
    page.get_by_label("Steadiness").press("ArrowRight")
    page.locator("#force-for").select_option("600")
    button(page, "Engaged").press("Space")
    expect(page.locator("#remark")).to_contain_text("Forced")
    eventually(lambda: daemon.get("details")["regions"]["watch"][0]["box"][3] == 0.8)

    daemon.stop()
    expect(page.locator("#away")).to_contain_text("not answering")
    daemon.start()
    expect(page.locator("#away")).to_be_hidden()
    kept = daemon.get("details")
    assert [one["box"] for use in kept["regions"].values() for one in use] == [
        [0.1, 0.1, 0.3, 0.4],
        [0.7, 0.2, 0.9, 0.8],
    ]
    assert (kept["steady_s"], kept["forced"]["state"]) == (0.5, "Engaged")
    button(page, "Back to the sensors").click()
    expect(page.locator("#state")).to_have_text("Active")
    visitor.kill()
    expect(page.locator("#devices").get_by_text("has stopped sending")).to_have_count(3)
    with page.expect_download() as download:
        button(page, "Days as CSV").click()
    assert ',"main",' in download.value.path().read_text("utf-8-sig").splitlines()[1]
    assert {urlsplit(url).netloc for url in asked if url.startswith("http")} == {urlsplit(daemon.url).netloc}

    page.evaluate("Object.defineProperty(document, 'hidden', {value: true})")
    eventually(lambda: not daemon.get("spaces")["spaces"][0]["previews"])


def test_names_stay_text_and_fit_a_phone_in_the_view_of_all_spaces(served, browse):
    daemon, long = served(), "W" * 64
    with Client(daemon.port) as client:
        for name in (MARKUP, long, "__proto__", ".."):
            client.publish(f"{name}/in/imu/{name}", imu())
        for _ in range(3):
            client.publish("../in/imu/..", imu())
        client.health("..")
    page = browse(daemon.url, **PHONE)
    expect(page.locator("#overview h2")).to_have_text(["..", MARKUP, long, "__proto__", "main"])
    for name in (MARKUP, long, "__proto__", ".."):
        assert fits(page)
        page.get_by_role("navigation").get_by_role("link", name=name).click()
        expect(page.locator("#devices strong")).to_have_text(f"imu/{name}")
    assert page.locator("img[src=x]").count() == 0
    button(page, "Forget imu/..").click()
    expect(button(page, "Forget imu/..")).to_be_hidden()


def test_a_denied_camera_and_a_missing_motion_sensor_are_explained(served, browse):
    page = browse(served().url, allows=False)
    button(page, "Use its camera").click()
    expect(page.locator("#sensors")).to_contain_text("Permission for the camera was denied")
    button(page, "Motion").click()
    expect(page.locator("#sensors")).to_contain_text("no motion sensor")


def test_a_phone_joins_by_qr_code_and_is_all_three_sensors(processes, hosts, browse):
    daemon = processes.daemon(under=hosts.hub)
    page = browse(re.search(r"http://\S+", daemon.output())[0], hosts.hub)
    button(page, "Let phones join").click()
    code = cv2.imdecode(
        np.frombuffer(page.locator("a.sensor img").screenshot(), np.uint8), cv2.IMREAD_GRAYSCALE
    )
    link = cv2.QRCodeDetectorAruco().detectAndDecode(cv2.resize(code, None, fx=2, fy=2))[0]
    assert link.startswith(f"https://{HUB}:8443/sensor?token=")

    phone = browse(under=hosts.board, **PHONE)
    with pytest.raises(Error, match="ERR_CERT_AUTHORITY_INVALID"):
        phone.goto(link)
    phone.locator("#details-button").click()
    phone.locator("#proceed-link").click()
    expect(button(phone, "Motion")).to_be_visible()
    devtools = phone.context.new_cdp_session(phone)
    for sensor, z in (("accelerometer", 9.8), ("linear-acceleration", 0), ("gyroscope", 0)):
        devtools.send("Emulation.setSensorOverrideEnabled", {"enabled": True, "type": sensor})
        devtools.send(
            "Emulation.setSensorOverrideReadings",
            {"type": sensor, "reading": {"xyz": {"x": 0, "y": 0, "z": z}}},
        )
    for name in ("Camera", "Microphone", "Motion"):
        button(phone, name).tap()
    expect(page.locator("#devices")).to_contain_text(re.compile(r"JPEG of \d+×\d+.*JSON.*WAV at"))
    expect(page.locator("#state")).to_have_text(re.compile("Exploratory|Active"))
    assert fits(phone)

    sensor, operator = (
        urlsplit(url).query for url in (link, page.locator("a.operator").get_attribute("href"))
    )
    expected = {
        ("/", HUB): 401,
        ("/api/spaces", "localhost"): 401,
        ("http://localhost/api/spaces", "localhost"): 401,
        ("/feed", HUB): 401,
        (f"/api/picture?space=main&{sensor}", HUB): 401,
        (f"/api/connections?{sensor}", HUB): 401,
        (f"/api/state?{sensor}", HUB): 200,
        (f"/api/spaces?{operator}", HUB): 200,
        (f"/api/spaces?{operator}", "rebound.example.org"): 403,
    }
    command = [
        *hosts.board,
        sys.executable,
        "-c",
        STATUS,
        f"{HUB}:8443",
        *(part for one in expected for part in one),
    ]
    assert list(map(int, subprocess.check_output(command).split())) == list(expected.values())

    daemon.terminate()
    expect(phone.locator("#away")).to_be_visible()
    assert (daemon.wait(15), sensor[6:] in daemon.output(), "Traceback" in daemon.output()) == (
        0,
        False,
        False,
    )
    processes.daemon(under=hosts.hub)
    expect(phone.locator("#away")).to_be_hidden()
    button(page, "Stop, and end these links").click()
    button(page, "Let phones join").click()
    expect(phone.locator("#away")).to_contain_text("valid token")


def test_teaching_a_state_by_holding_a_button(served, processes, browse):
    daemon = served()
    page = browse(daemon.url)
    still, shaken = (list(simulate([(act, 60)], kinds=["imu"])) for act in ("away", "dance"))
    with Client(daemon.port) as client:
        for label, messages in (("still", still), (MARKUP, shaken)):
            with client.playing(messages):
                # Until then the cards above still grow, and can move the button from under the pointer.
                expect(page.locator("#devices")).to_contain_text("Working")
                page.get_by_label("State", exact=True).fill(label)
                button(page, "Hold to record").click(delay=7000)
                expect(page.locator("#takes")).to_contain_text(label)
        with client.playing(still):
            button(page, "Hold to record").press("Space")
            expect(page.locator("#take-note")).to_contain_text("too short")
        button(page, "Train").click()
        expect(page.locator("#models")).to_contain_text(
            re.compile(r"taught-1.*100% right on \d s"), timeout=180_000
        )
        button(page, "Use taught-1").click()
        expect(button(page, "Use taught-1")).to_have_text("In use")
        client.play(shaken[:60])
        assert client.last("main/state") == MARKUP
    daemon.stop()
    daemon.start()
    page.reload()
    expect(button(page, "Use taught-1")).to_have_text("In use")
    expect(page.locator("#probabilities")).to_contain_text(MARKUP)
    page.on("dialog", lambda dialog: dialog.accept())
    page.locator("#takes button").first.click()
    expect(page.locator("#takes li")).to_have_count(1)


def test_another_site_gets_no_picture_frame_or_change_from_a_real_browser(served, browse, site, tmp_path):
    daemon, picture = served(), "/api/picture?space=main&device=camera/a"
    (tmp_path / "index.html").write_text(f"<iframe src='{daemon.url}'></iframe>")
    page = browse().context.browser.new_page()
    page.goto(site)
    with Client(daemon.port) as client:
        eventually(lambda: client.publish("main/in/camera/a", jpeg()) or daemon.ask("GET", picture)[0] == 200)
    got = page.evaluate(
        """([url, picture, body]) => Promise.allSettled([
            Object.assign(new Image(), {src: url + picture}).decode(),
            fetch(url + picture),
            fetch(url + "/api/force?space=main", {method: "POST", mode: "no-cors", body}),
        ]).then((all) => all.map((one) => one.status))""",
        [daemon.url, picture, json.dumps({"state": "Active"})],
    )
    assert (got[:2], daemon.get("details")["forced"]) == (["rejected"] * 2, None)
    assert page.frames[1].locator("#space").count() == 0
