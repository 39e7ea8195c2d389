#include <zlib.h>

#include "engine/base/json.h"
#include "engine/base/random.h"
#include "engine/base/text.h"
#include "engine/providers/protocol.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::testing;

namespace {

/// JSON is written here with apostrophes for its quotes.
std::string json_text(std::string_view text) {
    return replace_all(text, "'", "\"");
}

std::string server_events(std::initializer_list<std::string_view> events) {
    std::string stream;
    for (const std::string_view event : events) stream += "data: " + json_text(event) + "\n\n";
    return stream;
}

std::string aws_frame(const std::string& type, const std::string& name, std::string_view payload) {
    const auto number = [](std::size_t value, int bytes) {
        std::string text;
        while (bytes-- > 0) text += static_cast<char>(value >> (8 * bytes));
        return text;
    };
    const auto field = [&](const std::string& key, const std::string& value) {
        return number(key.size(), 1) + key + '\7' + number(value.size(), 2) + value;
    };
    const auto checked = [&](const std::string& bytes) {
        return bytes + number(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()), 4);
    };
    const std::string headers = field(":message-type", type) + field(":" + type + "-type", name);
    return checked(checked(number(16 + headers.size() + payload.size(), 4) + number(headers.size(), 4)) +
                   headers + json_text(payload));
}

struct SampleStream {
    std::string api, whole, error;
};

/// Each spells "ab", and is cut by the token cap.
std::vector<SampleStream> sample_streams() {
    const std::string error = server_events({"{'error':{'message':'overloaded'}}"});
    return {
        {"openai",
         server_events({"{'choices':[{'delta':{'content':'a'}}]}",
                        "{'choices':[{'delta':{'content':'b'},'finish_reason':'length'}]}", "[DONE]"}),
         error},
        {"openai-completions",
         server_events(
             {"{'choices':[{'text':'a'}]}", "{'choices':[{'text':'b','finish_reason':'length'}]}", "[DONE]"}),
         error},
        {"openai-responses",
         server_events({"{'type':'response.output_text.delta','delta':'a'}",
                        "{'type':'response.incomplete','response':{'status':'incomplete','incomplete_details'"
                        ":{'reason':'max_output_tokens'},"
                        "'output':[{'type':'message','content':[{'text':'ab'}]}]}}"}),
         server_events({"{'type':'error','message':'overloaded'}"})},
        {"anthropic",
         server_events({"{'type':'message_start','message':{}}",
                        "{'type':'content_block_start','index':0,'content_block':{'type':'text','text':'a'}}",
                        "{'type':'content_block_delta','index':0,'delta':{'text':'b'}}",
                        "{'type':'message_delta','delta':{'stop_reason':'max_tokens'}}",
                        "{'type':'message_stop'}"}),
         "event: error\n" + error},
        {"gemini",
         server_events({"{'candidates':[{'content':{'parts':[{'text':'a'}]}}]}",
                        "{'candidates':[{'content':{'parts':[{'text':'b'}]},'finishReason':'MAX_TOKENS'}]}"}),
         json_text("{\n 'error': {\n  'message': 'overloaded'\n }\n}\n")},
        {"bedrock",
         aws_frame("event", "contentBlockDelta", "{'contentBlockIndex':0,'delta':{'text':'a'}}") +
             aws_frame("event", "contentBlockDelta", "{'contentBlockIndex':0,'delta':{'text':'b'}}") +
             aws_frame("event", "messageStop", "{'stopReason':'max_tokens'}"),
         aws_frame("exception", "throttlingException", "{'message':'overloaded'}")},
        {"ollama",
         json_text("{'message':{'content':'a'},'done':false}\n{'message':{'content':'b'},'done':true,'done_"
                   "reason':'length'}\n"),
         json_text("{'error':'overloaded'}\n")}};
}

std::variant<Reply, Failure> parsed(const std::string& api, int status, const std::string& body,
                                    const Headers& headers = {}) {
    return parse_response({.api = api, .stream = true}, {status, headers, body});
}

Failure failure(const std::string& api, int status, std::string_view body, const Headers& headers = {}) {
    const auto result = parsed(api, status, json_text(body), headers);
    return std::holds_alternative<Failure>(result) ? std::get<Failure>(result) : Failure{"(it was a reply)"};
}

/// The finish reason, or the message of a failure.
std::string ending_in(const std::string& api, int status, std::string_view body) {
    const auto result = parsed(api, status, json_text(body));
    return std::holds_alternative<Reply>(result) ? std::get<Reply>(result).finish_reason
                                                 : std::get<Failure>(result).message;
}

/// Such as "f{} g{}".
std::string calls_in(const std::string& api, const std::string& stream) {
    const auto result = parsed(api, 200, stream);
    if (const auto* fault = std::get_if<Failure>(&result)) return fault->message;
    std::vector<std::string> calls;
    for (const Json& call : Json::parse(std::get<Reply>(result).tool_calls))
        calls.push_back(as_text(call["name"]) + as_text(call["arguments"]));
    return join(calls, " ");
}

/// Each piece is "INDEX|ID|NAME|ARGUMENTS", of which any may be empty.
std::string chat_calls(std::initializer_list<std::string_view> pieces) {
    std::string stream;
    for (const std::string_view piece : pieces) {
        const std::vector<std::string_view> fields = split(piece, '|');
        Json call{{"function", {{"name", fields[2]}, {"arguments", fields[3]}}}};
        if (!fields[0].empty()) call["index"] = Json::parse(fields[0]);
        if (!fields[1].empty()) call["id"] = fields[1];
        stream += server_events({"{'choices':[{'delta':{'tool_calls':[" + dump(call) + "]}}]}"});
    }
    return calls_in("openai",
                    stream + server_events({"{'choices':[{'finish_reason':'tool_calls'}]}", "[DONE]"}));
}

}  // namespace

class FaultsTest : public QObject {
    Q_OBJECT
private slots:
    void a_stream_cut_at_any_byte_is_never_a_shorter_reply() {
        for (const auto& [api, whole, error] : sample_streams()) {
            const Reply reply = std::get<Reply>(parsed(api, 200, whole));
            CHECK_TEXT(api + " " + reply.text + " " + reply.finish_reason, api + " ab length");
            for (std::size_t length = 0; length < whole.find_last_not_of('\n'); ++length)
                QVERIFY2(std::holds_alternative<Failure>(parsed(api, 200, whole.substr(0, length))),
                         (api + " " + std::to_string(length)).c_str());
        }
    }

    void an_error_inside_a_stream_is_an_error() {
        for (const auto& [api, whole, error] : sample_streams())
            CHECK_CONTAINS(std::get<Failure>(parsed(api, 200, whole + error)).message, "overloaded");
        CHECK_CONTAINS(
            failure("openai", 200, server_events({"{'choices':[{'delta':{'content':'a'}}]}", "[DONE]"}))
                .message,
            "cut");
        CHECK_CONTAINS(failure("groq", 200, server_events({"{'x_groq':{'error':'over capacity'}}"})).message,
                       "over capacity");
        CHECK_CONTAINS(failure("openai-responses", 200, "{'status':'failed','output':[]}").message, "failed");
    }

    void any_line_ending_and_split_data_lines_are_read() {
        for (const char* ending : {"\r\n", "\r"}) {
            const std::string stream =
                ": hello\n\n" + replace_all(sample_streams()[0].whole, "[{", "[\ndata:{");
            CHECK_TEXT(std::get<Reply>(parsed("openai", 200, replace_all(stream, "\n", ending))).text, "ab");
        }
    }

    void a_damaged_stream_never_throws_and_a_damaged_frame_is_caught() {
        Random random(1);
        for (const auto& [api, whole, error] : sample_streams()) {
            for (int trial = 0; trial < 1000; ++trial) {
                std::string damaged = whole;
                char& byte = damaged[random.next() % damaged.size()];
                byte = static_cast<char>(byte ^ (1 + random.next() % 255));
                const bool is_reply = std::holds_alternative<Reply>(parsed(api, 200, damaged));
                QVERIFY(!is_reply || api != "bedrock");
            }
        }
    }

    void a_filtered_prompt_is_what_the_user_would_get() {
        for (const auto& [api, status, body] :
             {std::tuple{"azure", 400, "{'error':{'code':'content_filter','param':'prompt'}}"},
              {"azure", 200, "{'choices':[{'finish_reason':'content_filter'}]}"},
              {"gemini", 200, "{'promptFeedback':{'blockReason':'SAFETY'}}"},
              {"bedrock", 200, "{'output':{'message':{'content':[]}},'stopReason':'guardrail_intervened'}"}})
            CHECK_TEXT(std::get<Reply>(parsed(api, status, json_text(body))).finish_reason, "content_filter");
    }

    void an_outcome_that_comes_as_an_error_is_what_the_user_would_get() {
        for (const auto& [status, error, ending] :
             {std::tuple{400, "{'error':{'code':'tool_use_failed','failed_generation':'f('}}", "malformed"},
              {403, "{'error':{'code':403,'metadata':{'reasons':['x'],'flagged_input':'y'}}}",
               "content_filter"},
              {400, "{'error':{'message':'Output blocked by content filtering policy'}}", "content_filter"},
              {400,
               "{'error':{'message':'Could not finish the message because max_tokens or model output limit "
               "was reached.'}}",
               "length"}}) {
            CHECK_TEXT(ending_in("openai", status, error), ending);
            CHECK_TEXT(
                ending_in("openai", 200, server_events({"{'choices':[{'delta':{'content':'a'}}]}", error})),
                ending);
            CHECK_TEXT(ending_in("openai", 200, std::string("{'choices':[") + error + "]}"), ending);
            CHECK_CONTAINS(ending_in("openai", 500, error), "HTTP 500");
        }
    }

    void each_protocols_endings_take_the_common_words() {
        const char* chat = "{'choices':[{'message':{'content':'a'},'finish_reason':'@'}]}";
        const char* messages = "{'content':[],'stop_reason':'@'}";
        const char* gemini = "{'candidates':[{'finishReason':'@'}]}";
        for (const auto& [api, body, word, ending] :
             {std::tuple{"openai", chat, "model_length", "length"},
              {"openai", chat, "eos", "stop"},
              {"openai", chat, "LENGTH", "length"},
              {"openai", chat, "aborted", "broke off"},
              {"openai", chat, "insufficient_system_resource", "broke off"},
              {"openai", "{'choices':[{'message':{'content':[{'refusal':'No.'}]},'finish_reason':'@'}]}",
               "stop", "refusal"},
              {"anthropic", messages, "refusal", "refusal"},
              {"anthropic", messages, "pause_turn", "length"},
              {"anthropic", messages, "aborted", "broke off"},
              {"gemini", gemini, "LANGUAGE", "content_filter"},
              {"gemini", gemini, "IMAGE_SAFETY", "content_filter"},
              {"gemini", gemini, "MALFORMED_FUNCTION_CALL", "malformed"},
              {"bedrock", "{'output':{'message':{'content':[]}},'stopReason':'@'}", "malformed_tool_use",
               "malformed"},
              {"ollama", "{'message':{'content':'a'},'done':true,'done_reason':'@'}", "error", "broke off"},
              {"openai-responses", "{'status':'incomplete','output':[],'incomplete_details':{'reason':'@'}}",
               "content_filter", "content_filter"},
              {"openai-responses",
               "{'status':'completed','output':[{'type':'message','content':[{'type':'@'}]},{'type':'"
               "function_call'}]}",
               "refusal", "refusal"}}) {
            const std::string found = ending_in(api, 200, replace_all(body, "@", word));
            CHECK_TEXT(found.starts_with("the provider broke off") ? "broke off" : found, ending);
        }
    }

    void a_stream_may_mix_strings_and_chunks() {
        const char* both =
            "{'choices':[{'delta':{'content':[{'type':'thinking','thinking':[{'text':'m'}]},{'text':'a'}]}}]"
            "}";
        const std::string stream = server_events(
            {"{'choices':[{'delta':{'content':''}}]}",
             "{'choices':[{'delta':{'content':[{'type':'thinking','thinking':[{'text':'h'}]}]}}]}", both,
             "{'choices':[{'delta':{'content':'b'},'finish_reason':'stop'}]}", "[DONE]"});
        const Reply reply = std::get<Reply>(parsed("openai", 200, stream));
        CHECK_TEXT(reply.reasoning + " " + reply.text, "hm ab");
    }

    void a_chats_logprobs_may_come_as_lists_or_bare_numbers() {
        const std::vector<TokenLogprobs> expected{{{"a", -1}, {}}, {{"b", -2}, {}}};
        for (const std::string& body :
             {json_text("{'choices':[{'message':{'content':'ab'},'logprobs':{'tokens':['a','b'],'token_"
                        "logprobs':[-1,-2]}}]}"),
              server_events({"{'choices':[{'delta':{'content':'a'},'logprobs':-1}]}",
                             "{'choices':[{'delta':{'content':'b'},'logprobs':-2,'finish_reason':'eos'}]}",
                             "[DONE]"})})
            QVERIFY(std::get<Reply>(parsed("openai", 200, body)).logprobs == expected);
    }

    void two_streamed_calls_are_two_whatever_their_index() {
        CHECK_TEXT(chat_calls({"0|a|f|{}", "0|b|g|{}"}), "f{} g{}");
        CHECK_TEXT(chat_calls({"0|a|f|{}", "0|b|f|{}"}), "f{} f{}");
        CHECK_TEXT(chat_calls({"0|a|f|{}", "0|a|g|{}"}), "f{} g{}");
        CHECK_TEXT(chat_calls({"0||f|{}", "0||f|", "0|||{}"}), "f{} f{}");
        CHECK_TEXT(chat_calls({"|a|f|{", "|||}", "|b|g|{", "|||}"}), "f{} g{}");
        CHECK_TEXT(chat_calls({"0|a|f|{", "0|b|g|{", "0|a||}", "0|b||}"}), "f{} g{}");
        CHECK_TEXT(chat_calls({"1|b|g|{", "0|a|f|{", "1|||}", "0|||}"}), "f{} g{}");

        std::string anthropic = server_events({"{'type':'message_start','message':{}}"});
        std::string bedrock;
        for (const std::string name : {"f", "g"}) {
            anthropic += server_events(
                {"{'type':'content_block_start','index':0,'content_block':{'type':'tool_use','name':'" +
                     name + "'}}",
                 "{'type':'content_block_delta','index':0,'delta':{'partial_json':'{}'}}"});
            bedrock += aws_frame("event", "contentBlockStart",
                                 "{'contentBlockIndex':0,'start':{'toolUse':{'name':'" + name + "'}}}") +
                       aws_frame("event", "contentBlockDelta",
                                 "{'contentBlockIndex':0,'delta':{'toolUse':{'input':'{}'}}}");
        }
        anthropic += server_events(
            {"{'type':'message_delta','delta':{'stop_reason':'tool_use'}}", "{'type':'message_stop'}"});
        bedrock += aws_frame("event", "messageStop", "{'stopReason':'tool_use'}");
        for (const auto& [api, stream] : {std::pair{"anthropic", anthropic}, {"bedrock", bedrock}}) {
            CHECK_TEXT(calls_in(api, stream), "f{} g{}");
        }
        CHECK_TEXT(calls_in("anthropic", replace_all(anthropic, json_text("'index':0,"), "")), "f{} g{}");
    }

    void one_streamed_call_is_one_whatever_its_pieces_repeat() {
        CHECK_TEXT(chat_calls({"0|a|f|", "0|a|f|{", "0|a|f|}", "0|a|f|"}), "f{}");
        CHECK_TEXT(chat_calls({"0|a|f|", "0|b||{", "0|c||}"}), "f{}");
        CHECK_TEXT(chat_calls({"0||f|", "0||f|{", "0||f|}"}), "f{}");
    }

    void tells_a_spent_quota_from_throttling() {
        for (const auto& [status, body] :
             {std::pair{429, "{'error':{'code':'project_spend_limit_exceeded'}}"},
              {429, "{'error':{'details':{'error_code':'enforced_spend_limit_reached'}}}"},
              {429,
               "{'error':{'details':[{'violations':[{'quotaId':'GenerateRequestsPerDayPerProject'}]}]}}"},
              {429, "{'message':'Too many tokens per day, please wait'}"},
              {402, "{}"}})
            CHECK_CONTAINS(failure("openai", status, body).message, "quota is spent");
        const Failure minute = failure("gemini", 429,
                                       "{'error':{'details':[{'violations':[{'quotaId':'RequestsPerMinute'}]}"
                                       ",{'retryDelay':'12.5s'}]}}");
        QCOMPARE(minute.remedy, Remedy::Retry);
        QCOMPARE(minute.wait_seconds, 12.5);
        QCOMPARE(failure("gemini", 429, "{'error':{'details':[{'retryDelay':'0s'}]}}").remedy, Remedy::Retry);
        QCOMPARE(failure("openrouter", 402, "{}", {{"retry-after", "2"}}).wait_seconds, 2);
        QCOMPARE(failure("bedrock", 429, "{}", {{"x-amz-retry-after", "1500"}}).wait_seconds, 1.5);
        for (const int status : {408, 424, 498, 529})
            QCOMPARE(failure("openai", status, "{}").remedy, Remedy::Retry);
    }

    void judges_an_error_by_its_own_words_wherever_it_comes() {
        QCOMPARE(
            failure("groq", 400, "{'error':{'code':'other','failed_generation':'my credit balance'}}").remedy,
            Remedy::GiveUpRequest);
        QCOMPARE(
            failure("openrouter", 403, "{'error':{'metadata':{'raw':'authentication: prompt was flagged'}}}")
                .remedy,
            Remedy::GiveUpRequest);
        QCOMPARE(failure("openai", 200, server_events({"{'error':{'type':'insufficient_quota'}}"})).remedy,
                 Remedy::GiveUpRoute);
        QCOMPARE(failure("openrouter", 200, "{'error':{'code':429}}").wait_seconds, 1);
        CHECK_CONTAINS(failure("gemini", 200, "{'candidates':[{'finishReason':'OTHER'}]}").message,
                       "broke off");
    }

    void knows_a_wrong_key_by_any_status() {
        QCOMPARE(
            failure("gemini", 400, "{'error':{'message':'API key not valid. Please pass a valid API key.'}}")
                .remedy,
            Remedy::RenewKey);
        QCOMPARE(
            failure("bedrock", 403, "{}", {{"x-amzn-errortype", "UnrecognizedClientException:x"}}).remedy,
            Remedy::RenewKey);
        QCOMPARE(failure("openrouter", 403, "{'error':{'message':'not in your region'}}").remedy,
                 Remedy::GiveUpRequest);
    }

    void names_a_refused_parameter() {
        CHECK_CONTAINS(failure("openai", 400,
                               "{'error':{'message':'No.','param':'temperature','code':'unsupported_value'}}")
                           .message,
                       "{temperature: null}");
        CHECK_CONTAINS(
            failure("anthropic", 400, "{'error':{'message':'`top_k` is deprecated for this model.'}}")
                .message,
            "{top_k: null}");
        CHECK_CONTAINS(
            failure("gemini", 400, "{'error':{'message':'Logprobs is not enabled for this model'}}").message,
            "{logprobs: null}");
        QCOMPARE(failure("vllm", 400, "{'error':{'message':'max_tokens must be under 9: the context is 99'}}")
                     .remedy,
                 Remedy::GiveUpRequest);
    }

    void never_advises_dropping_the_temperature_in_favour_of_top_p() {
        CHECK_CONTAINS(
            failure("anthropic", 400, "{'error':{'message':'temperature and top_p cannot both be set'}}")
                .message,
            "{top_p: null}");
    }

    void names_a_parameter_that_is_refused_with_another_status() {
        const Failure withheld = failure(
            "openai", 403, "{'error':{'type':'permission_error','message':'logprobs are not allowed'}}");
        QCOMPARE(withheld.remedy, Remedy::ChangeParameters);
        CHECK_CONTAINS(withheld.message, "{logprobs: null}");
        QCOMPARE(failure("openai", 403, "{'error':{'message':'Stop: not allowed'}}").remedy,
                 Remedy::GiveUpRequest);
        CHECK_CONTAINS(
            failure("openai", 422, "{'detail':[{'type':'extra_forbidden','loc':['body','seed']}]}").message,
            "{seed: null}");
        const HttpResponse unfit{
            404, {}, json_text("{'error':{'message':'No endpoints found that can handle it'}}")};
        const Failure none = std::get<Failure>(
            parse_response({.api = "openrouter"}, unfit, {{{"logprobs", "2"}, {"seed", "1"}}}));
        QCOMPARE(none.remedy, Remedy::ChangeParameters);
        CHECK_CONTAINS(none.message, "logprobs and seed");
        CHECK_CONTAINS(failure("openrouter", 404, "{'error':{'message':'No endpoints found for m'}}").message,
                       "check url and model");
    }

    void reads_the_error_of_openrouters_upstream() {
        const auto passed_on = [](std::string_view raw) {
            return dump(
                Json{{"error",
                      {{"message", "Provider returned error"}, {"metadata", {{"raw", json_text(raw)}}}}}});
        };
        CHECK_CONTAINS(ending_in("openrouter", 502, passed_on("out of memory")), "out of memory");
        CHECK_CONTAINS(ending_in("openrouter", 200, passed_on("{'message':'out of memory'}")),
                       "out of memory");
        CHECK_CONTAINS(
            ending_in("openrouter", 400, passed_on("{'error':{'message':'top_k is unsupported'}}")),
            "{top_k: null}");
        CHECK_TEXT(ending_in("openrouter", 400, passed_on("{'error':{'code':'content_filter'}}")),
                   "content_filter");
        // The quota is not the user's, and another upstream may serve.
        QCOMPARE(failure("openrouter", 429, passed_on("{'error':{'code':'insufficient_quota'}}")).remedy,
                 Remedy::Retry);
    }

    void refuses_a_deep_or_wide_reply_at_its_limit() {
        for (const std::string& body : {std::string(200, '['), "data: " + std::string(200, '[')}) {
            CHECK_CONTAINS(failure("openai", 200, body).message, "nested over 128 deep");
            QCOMPARE(failure("openai", 200, body).remedy, Remedy::GiveUpRequest);
        }
        CHECK_CONTAINS(failure("openai", 200, "[" + std::string(most_reply_values, ',')).message,
                       "over 2000000 JSON values");
        CHECK_CONTAINS(
            failure("anthropic", 200, server_events({"{'type':'content_block_start','index':4000000000}"}))
                .message,
            "no usable index");
    }

    void records_who_served() {
        const auto served = [](const std::string& api, std::string_view body, const Headers& headers = {}) {
            return std::get<Reply>(parsed(api, 200, json_text(body), headers)).served;
        };
        QCOMPARE(served("azure-responses", "{'status':'completed','model':'alias','output':[]}",
                        {{"x-ms-served-model", "m-01"}}),
                 (Attributes{{"model", "m-01"}}));
        QCOMPARE(
            served("anthropic", "{'content':[],'stop_reason':'end_turn','usage':{'inference_geo':'us'}}"),
            (Attributes{{"region", "us"}}));
        QCOMPARE(served("openrouter",
                        "{'choices':[{'message':{'content':'a'}}],'openrouter_metadata':{'endpoints':[{'"
                        "provider':'A'},{'provider':'B','selected':true}]}}"),
                 (Attributes{{"upstream", "B"}}));
        for (const std::string nowhere : {"not_available", "global"})
            QVERIFY(served("anthropic", "{'content':[],'stop_reason':'end_turn','usage':{'inference_geo':'" +
                                            nowhere + "'}}")
                        .empty());
        // The region asked for is not the region that served.
        QVERIFY(served("bedrock", "{'output':{'message':{'content':[]}},'stopReason':'end_turn'}").empty());
    }

    void records_the_service_tier() {
        for (const auto& [api, body] : std::vector<std::pair<std::string, std::string>>{
                 {"openai", json_text("{'choices':[{'message':{'content':'a'}}],'service_tier':'flex'}")},
                 {"openai",
                  json_text("{'choices':[{'message':{'content':'a'}}],'usage':{'service_tier':'flex'}}")},
                 {"openai",
                  server_events({"{'service_tier':'flex','choices':[{'finish_reason':'stop'}]}", "[DONE]"})},
                 {"openai-responses", json_text("{'status':'completed','output':[],'service_tier':'flex'}")},
                 {"anthropic",
                  json_text("{'content':[],'stop_reason':'end_turn','usage':{'service_tier':'flex'}}")},
                 {"gemini",
                  json_text(
                      "{'candidates':[{'finishReason':'STOP'}],'usageMetadata':{'serviceTier':'flex'}}")},
                 {"vertex",
                  json_text(
                      "{'candidates':[{'finishReason':'STOP'}],'usageMetadata':{'trafficType':'flex'}}")},
                 {"bedrock", aws_frame("event", "messageStop", "{'stopReason':'end_turn'}") +
                                 aws_frame("event", "metadata", "{'serviceTier':{'type':'flex'}}")}})
            QCOMPARE(std::get<Reply>(parsed(api, 200, body)).served, (Attributes{{"service_tier", "flex"}}));
    }

    void counts_the_tokens_that_were_written_to_a_cache() {
        for (const auto& [api, body] :
             {std::pair{"openai-responses",
                        "{'status':'completed','output':[],'usage':{'input_tokens_details':{'cache_write_"
                        "tokens':5}}}"},
              {"anthropic",
               "{'content':[],'stop_reason':'end_turn','usage':{'cache_creation_input_tokens':5}}"},
              {"bedrock",
               "{'output':{'message':{'content':[]}},'stopReason':'end_turn','usage':{'cacheWriteInputTokens'"
               ":5}}"}})
            QCOMPARE(std::get<Reply>(parsed(api, 200, json_text(body))).cache_write_tokens, 5);
    }
};

ISOPROBE_TEST(FaultsTest)
#include "faults_test.moc"
