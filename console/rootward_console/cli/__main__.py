from rootward_console.cli import main

main(prog_name="rootward")
