from yolov1.cli.app import main

main()
