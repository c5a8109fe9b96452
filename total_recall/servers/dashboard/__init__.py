"""The pages that show the user their memory."""

from fastapi import APIRouter

from total_recall.servers.web.refusals import plain_page

router = APIRouter()
error_page = plain_page
