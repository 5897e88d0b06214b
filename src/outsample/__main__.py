"""`python -m outsample` is the `outsample` command."""

from outsample.cli.main import main

raise SystemExit(main())
