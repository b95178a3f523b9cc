"""Scrapy downloader middlewares and the download handler. `crawler.addon` enables them in order."""
