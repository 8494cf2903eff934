from fx.cli.main import main

raise SystemExit(main())
