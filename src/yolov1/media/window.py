"""A live view, in the standard library's Tk."""

import time

from PIL import Image

from yolov1.core.errors import YoloError
from yolov1.media.drawing import caption

_SCREEN_SHARE = 0.85
_POLL_SECONDS = 0.02


class Window:
    """Q, Escape or the close button make `is_open` false."""

    def __init__(self) -> None:
        try:
            import tkinter
        except ImportError as error:
            raise YoloError(
                "--show needs Python's tkinter, such as the package python3-tk"
            ) from error
        try:
            self._root = tkinter.Tk(className="yolov1")
        except tkinter.TclError as error:
            raise YoloError("--show needs a display, and there is none; use --out") from error
        self._view = tkinter.Label(self._root, borderwidth=0)
        self._view.pack()
        self.is_open = True
        self._root.protocol("WM_DELETE_WINDOW", self._dismiss)
        for key in ("q", "Q", "<Escape>"):
            self._root.bind(key, self._dismiss)

    def show(self, picture: Image.Image, note: str) -> None:
        from PIL import ImageTk

        screen = self._root.winfo_screenwidth(), self._root.winfo_screenheight()
        scale = min(
            1, _SCREEN_SHARE * screen[0] / picture.width, _SCREEN_SHARE * screen[1] / picture.height
        )
        size_px = max(1, round(picture.width * scale)), max(1, round(picture.height * scale))
        shown = picture.resize(size_px, Image.Resampling.BOX)
        caption(shown, note)
        self._photo = ImageTk.PhotoImage(shown)  # Tk shows it only for as long as we hold it
        self._view.configure(image=self._photo)
        self._root.update()

    def wait(self) -> None:
        """Until the window is dismissed."""
        while self.is_open:  # Tk's own loop would not hear Ctrl-C
            self._root.update()
            time.sleep(_POLL_SECONDS)

    def close(self) -> None:
        self._root.destroy()

    def _dismiss(self, _event: object = None) -> None:
        self.is_open = False
