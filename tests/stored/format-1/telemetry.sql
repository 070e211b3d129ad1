BEGIN TRANSACTION;
CREATE TABLE "appels_llm" ("call_id" text PRIMARY KEY, "called_at" text NOT NULL, "source" text NOT NULL, "model" text NOT NULL, "success" boolean NOT NULL, "latency_ms" integer, "attempts" integer, "accepted" boolean, "prompt_tokens" integer, "completion_tokens" integer, "total_tokens" integer, "cost" numeric, "error_kind" text, "error_message" text, "status" integer, "billed_prompt_tokens" integer, "billed_completion_tokens" integer, "billed_cost" numeric);
INSERT INTO "appels_llm" VALUES('6bbf3008b183118c541ca14be11c9f8c','2026-12-25T08:11:54.770+00:00','sample','m',0,NULL,1,NULL,NULL,NULL,NULL,NULL,NULL,'down',NULL,NULL,NULL,NULL);
CREATE INDEX "appels_llm_time" ON "appels_llm" ("called_at");
COMMIT;
