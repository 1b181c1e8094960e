"""The app in the browser. It asks and shows; all statistics are the library's."""
