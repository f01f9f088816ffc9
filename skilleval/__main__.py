from skilleval.cli.main import main

raise SystemExit(main())
