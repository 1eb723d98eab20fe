from cutterhead.cli import main

main(prog_name="cutterhead")
