"""Headlines to companies, sentiment and events; the sentiment table of each scenario; forecasters that read news."""
