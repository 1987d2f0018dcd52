from batchcls.cli.main import main

main()
