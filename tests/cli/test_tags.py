import pytest
from tests.histories import git

from benchreport.jobs.git import Repository
from benchreport.jobs.tags import Tags

# Tags in the order of their commits. The first is the base, and a star marks a release after it.
HISTORIES = {
    "betas": "v1.0 v1.1a1 v1.1b1 v1.1-M1 v1.1-preview v1.1rc2 *v1.1 v1.1-kernel *v1.10",
    "a new spelling": "app-1.8 *app-1.9 *v2.0 *2.1 *release-2.2",
    "underscores": "REL_16_0 *REL_16_1 REL_17_BETA1 *REL_17_0",
    "lettered patches": "v1.1.1 *v1.1.1a *v1.1.1b *v1.2.0",
    "a lettered beta": "v1.0 v1.1a *v1.1",
    "another product": "v1.0 docs-2.0 *v1.1 python-3.0",
    "a flavour": "v5.0-kernel v5.1 *v5.1-kernel",
    "patch levels": "V_9_0_P1 *V_9_0_P2 *V_9_1_P1",
}


@pytest.mark.parametrize("name", HISTORIES)
def test_releases_are_told_from_other_tags(name, tmp_path):
    tags, repo = HISTORIES[name].split(), tmp_path / "app"
    git(tmp_path, "init", "-q", repo)
    for tag in tags:
        git(repo, "commit", "-q", "--allow-empty", "-m", tag)
        git(repo, "tag", tag.lstrip("*"))
    releases, others = Tags(Repository(repo, "app")).after(tags[0])
    assert releases == [tag[1:] for tag in tags if tag[0] == "*"]
    assert set(others) == {tag for tag in tags[1:] if tag[0] != "*"}
