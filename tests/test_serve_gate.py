def test_only_health_is_open(web):
    assert web.client().get("/health").json()["status"] == "healthy"
    assert web.client().get("/openapi.json").status_code == 401
    assert web.program().get("/openapi.json").status_code == 200
    assert web.browser().get("/openapi.json").status_code == 200
