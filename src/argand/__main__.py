"""`python -m argand`."""

from argand.cli import main

raise SystemExit(main())
