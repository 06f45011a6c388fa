"""The steps from a site file's text to the model. `seatrial.site.loader` takes them in turn."""
