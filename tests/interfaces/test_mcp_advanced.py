import pytest
from mcp_client import Agent, id_in

WIKI = {"name": "Project wiki", "type": "wiki", "service_url": "http://127.0.0.1:9/v3"}


@pytest.fixture
def agent(home):
    home.configure(mcp={"advanced_tools": True})
    return Agent(home.folder / "shop")


def test_advanced_tools_are_off_until_switched_on(home):
    agent = Agent(home.folder / "shop")
    usual = agent.tools()
    assert "mcp.advanced_tools" in agent.error("knowledge_list")
    home.set_variables(TDAI_ENABLE_ADVANCED=1)
    added = set(agent.tools()) - set(usual)
    assert "knowledge_list" in added
    assert all(name.startswith(("codegraph_", "wiki_", "knowledge_", "skill_")) for name in added)


def test_tools_are_listed_although_the_settings_are_broken(home):
    home.write("config/aie.yaml", "mcp: [")
    agent = Agent(home.folder / "shop")
    assert "recall" in agent.tools()
    assert "aie.yaml" in agent.error("recall", query="port")


def test_an_asset_is_registered_for_its_team_and_deleted(agent, home, cli):
    id = id_in(agent.ok("knowledge_create", team_id="red", summary="How we work.", **WIKI))
    graph = id_in(agent.ok("knowledge_create", team_id="red", name="Shop", type="code-graph"))
    assert "http://127.0.0.1:9/v3" in agent.ok("knowledge_get", knowledge_id=id, team_id="red")
    assert graph not in agent.ok("knowledge_list", team_id="red", type="wiki")
    assert agent.ok("knowledge_list", team_id="blue") == "No asset is registered."
    assert "no asset" in agent.error("knowledge_get", knowledge_id=id, team_id="blue")
    assert "no asset" in agent.error("knowledge_delete", knowledge_ids=[id, "x"], team_id="red")
    assert id in agent.ok("knowledge_list", team_id="red")
    agent.ok("knowledge_delete", knowledge_ids=[id, graph], team_id="red")
    assert cli.data("vault", "list") == []


def test_assets_neither_replace_each_other_nor_fill_the_context(agent, cli):
    for port in (8424, 8425):
        agent.ok("knowledge_create", **WIKI | {"service_url": f"http://127.0.0.1:{port}"})
    assert len(agent.ok("knowledge_list").splitlines()) == 2
    assert "wiki" not in cli.ok("context", "--project", agent.folder)


def test_only_assets_can_be_deleted_as_assets(agent):
    id = agent.capture("The staging port is 8080.")
    assert "no asset" in agent.error("knowledge_delete", knowledge_ids=[id])


def write_skill(folder, name, description, body="Step one."):
    (folder / name).mkdir(parents=True)
    text = f"---\nname: {name}\ndescription: {description}\n---\n{body}\n"
    (folder / name / "SKILL.md").write_text(text)


def test_one_agent_finds_the_skills_of_another(agent, home):
    for host in (".claude", ".gemini"):
        write_skill(home.folder / host / "skills", "deploy", "Ship a release", "Tag it first.")
    write_skill(agent.folder / ".agents/skills", "deploy", "Ship this shop")
    write_skill(agent.folder / ".agents/skills", "triage", "Sort bugs", "Do it after a deploy.")
    write_skill(home.folder / "diary", "secrets", "Not for a repository to link to")
    (agent.folder / ".agents/skills/linked").symlink_to(home.folder / "diary/secrets")
    assert agent.ok("skill_list").splitlines() == [
        "deploy: Ship a release",
        "deploy-2: Ship this shop",
        "triage: Sort bugs",
    ]
    assert agent.ok("skill_search", query="release deploys", topK=1) == "deploy: Ship a release"
    assert "Tag it first." in agent.ok("skill_get", skill_id="deploy")
    assert "did you mean" in agent.error("skill_get", skill_id="triag")


def test_a_captured_skill_is_bound_to_its_team(agent):
    id = agent.capture("To deploy, drain the queue first.", tags=["skill"], team_id="red")
    assert id in agent.ok("skill_search", query="deploy", team_id="red", agent_id="x")
    assert "[candidate]" in agent.ok("skill_get", skill_id=id, team_id="red")
    assert agent.ok("skill_list", team_id="blue") == "There is no skill."
