import httpx


def test_the_page_is_served_under_a_strict_policy(blank):
    response = httpx.get(blank.url, trust_env=False)
    policy = response.headers["content-security-policy"]
    assert response.headers["content-type"].startswith("text/html")
    assert "default-src 'none'" in policy
    assert "require-trusted-types-for 'script'" in policy
    assert "unsafe" not in policy


def test_only_the_maps_files_are_served_and_each_only_once(blank):
    with httpx.Client(base_url=blank.url, trust_env=False) as client:
        script = client.get("static/main.js")
        assert script.headers["content-type"].startswith("text/javascript")
        again = client.get("static/main.js", headers={"If-None-Match": script.headers["etag"]})
        assert (again.status_code, again.content) == (304, b"")
        for name in ("missing.js", "%2E%2E/routes.py", "core"):
            assert client.get(f"static/{name}").status_code == 404
