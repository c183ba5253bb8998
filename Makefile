# The PATH is spelt out in each command, since make may look a program up before exporting it.
IN_VENV := PATH="$(CURDIR)/.venv/bin:$$PATH"; export PATH;
INSTALL := .venv/bin/uv pip install --quiet --compile-bytecode --python .venv/bin/python --constraints constraints.txt --editable .
# More workers than a small machine has cores, since most real tests wait on a clock or a disk.
SIDE_BY_SIDE := OPENBLAS_NUM_THREADS=1 pytest --numprocesses 6 --dist loadgroup --no-loadscope-reorder

.PHONY: site check test ready lint constraints

site: .venv/.runtime
	@$(IN_VENV) benchreport doctor --fix
	@$(IN_VENV) benchreport run && hugo build
	@echo
	@echo "The site is in public/. To read the post, run this and open http://localhost:1313/"
	@echo "  .venv/bin/hugo server"

check: lint ready
	@$(IN_VENV) $(SIDE_BY_SIDE) -m 'not real or smoke'

test: lint ready
	@$(IN_VENV) pytest -m quiet
	@$(IN_VENV) $(SIDE_BY_SIDE) -m 'not quiet'

# The tests start Python hundreds of times, and it may be told not to keep what it compiles.
ready: .venv/.development
	@$(IN_VENV) python -m compileall -q runner plugins && python -m tests.install_programs

lint: .venv/.development
	@$(IN_VENV) ruff check && ruff format --check --quiet && mypy && lint-imports

# Pins the newest versions that pyproject.toml allows.
constraints: .venv/bin/uv
	.venv/bin/uv pip compile --quiet --upgrade --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --group dev --output-file constraints.txt

.venv/bin/uv:
	@sh scripts/make-venv

.venv/.runtime: pyproject.toml constraints.txt | .venv/bin/uv
	@echo "Installing benchreport into .venv"
	@$(INSTALL)
	@touch $@

.venv/.development: pyproject.toml constraints.txt | .venv/bin/uv
	@echo "Installing benchreport and its test tools into .venv"
	@$(INSTALL) --group dev
	@touch $@
