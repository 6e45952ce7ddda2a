from fastapi import FastAPI
from fastapi.testclient import TestClient

from hullsight.watch import dozing
from hullsight.web import cameras
from tests.support.fed_site import BOAT, fed_camera, fed_site
from tests.support.rig import write_site


def test_viewers_keep_two_cameras_a_core_awake(tmp_path, monkeypatch):
    monkeypatch.setattr(cameras, "usable_cores", lambda: 1)
    monkeypatch.setattr(dozing, "VIEWED_S", 600)
    with fed_site(write_site(tmp_path, "".join(map(fed_camera, "abc"))), monkeypatch) as fed:
        (app := FastAPI()).include_router(cameras.camera_routes(fed.service))
        for name in "abc":
            fed.show(name, BOAT[:1])
            TestClient(app).get(f"/cameras/{name}/view").raise_for_status()
        assert [it.dozer.is_viewed for it in fed.service.cameras.values()] == [True, True, False]
