# A GitHub Actions workflow that publishes a site on GitHub Pages. Copy it to .github/workflows/ in the site,
# and in the repository's Settings, under Pages, choose "GitHub Actions" as the source.
name: pages

on:
  push:
    branches: [main]
  # A push from another workflow starts no workflow, so follow the one that commits scheduled runs.
  workflow_run:
    workflows: [benchmark]
    types: [completed]
    branches: [main]
  workflow_dispatch:

concurrency: pages

permissions:
  contents: read
  pages: write
  id-token: write

jobs:
  publish:
    runs-on: ubuntu-latest
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/checkout@v4
      - id: pages
        uses: actions/configure-pages@v5
      - name: Install the Hugo that netlify.toml pins
        run: |
          version=$(sed -n 's/^HUGO_VERSION = "\(.*\)"/\1/p' netlify.toml)
          curl --fail --silent --show-error --location --output "$RUNNER_TEMP/hugo.tar.gz" \
            "https://github.com/gohugoio/hugo/releases/download/v$version/hugo_${version}_linux-amd64.tar.gz"
          tar -xzf "$RUNNER_TEMP/hugo.tar.gz" -C "$RUNNER_TEMP" hugo
      - name: Build
        env:
          URL: ${{ steps.pages.outputs.base_url }}
        run: |
          "$RUNNER_TEMP/hugo" build --baseURL "$URL/"
      - uses: actions/upload-pages-artifact@v3
        with:
          path: public
      - id: deploy
        uses: actions/deploy-pages@v4
