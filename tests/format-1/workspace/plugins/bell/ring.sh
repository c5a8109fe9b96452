#!/bin/sh
echo ding
