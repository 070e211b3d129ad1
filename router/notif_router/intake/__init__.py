"""Take in what comes over HTTP, and store it as a producer would."""
