"""Working out a scheme from one request and its secret. Nothing here runs on a delivery."""
